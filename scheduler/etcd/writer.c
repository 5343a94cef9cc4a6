#include "scheduler/etcd/writer.h"

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "scheduler/etcd/keys.h"

/*
 * etcd allows 128 operations in a list, less the length of the list that it is nested in, and
 * 1.5 MiB in all.
 */
#define GROUP_WRITES 100
#define BATCH_GROUPS 20
#define BATCH_WRITES (BATCH_GROUPS * GROUP_WRITES)
#define BATCH_BYTES ((size_t)1 << 20)

#define STALL_MS 3000
#define ATTEMPT_LIMIT_MS 5000

struct write {
    char *key;
    GBytes *value;
    bool counted;
    /* How it is sent. */
    PbEtcdOperation operation;
    union {
        PbEtcdPut put;
        PbEtcdDelete remove;
    };
};

/* A batch's writes, as transactions to be nested in one. */
struct groups {
    PbEtcdOperation *writes[BATCH_WRITES];
    PbEtcdTransaction transactions[BATCH_GROUPS];
    PbEtcdOperation operations[BATCH_GROUPS];
};

struct writer {
    struct writer_config config;
    GQueue waiting;
    struct waitq added, landed;
    uint64_t asked, durable; /* how many writes */
    bool keep_history;
    int64_t version;  /* of the leader's key */
    int64_t revision; /* of the last commit */
    uv_timer_t stall;
    bool stalled;
    GError *last_error;
    fiber *committer, *compactor;
};

static void write_free(void *arg)
{
    struct write *write = arg;

    g_free(write->key);
    g_clear_pointer(&write->value, g_bytes_unref);
    g_free(write);
}

static void enqueue(writer *self, const char *key, GBytes *value, bool counted)
{
    struct write write = { key ? g_strconcat(STATE_PREFIX, key, NULL) : NULL,
                           value ? g_bytes_ref(value) : NULL, counted };

    g_queue_push_tail(&self->waiting, g_memdup2(&write, sizeof write));
    self->asked++;
    waitq_wake(&self->added);
}

void writer_add(writer *self, const char *key, GBytes *value)
{
    enqueue(self, key, value, true);
}

void writer_put(writer *self, const char *key, GBytes *value)
{
    enqueue(self, key, value, false);
}

bool writer_sync(writer *self, GError **err)
{
    writer_put(self, NULL, NULL);
    for (uint64_t ours = self->asked; self->durable < ours;)
        if (!waitq_wait(&self->landed, err))
            return false;
    return true;
}

void writer_keep_history(writer *self)
{
    self->keep_history = true;
}

static GPtrArray *take_batch(writer *self)
{
    GPtrArray *batch = g_ptr_array_new_with_free_func(write_free);

    for (size_t bytes = 0;
         self->waiting.head && batch->len < BATCH_WRITES && bytes < BATCH_BYTES;) {
        struct write *write = g_queue_pop_head(&self->waiting);

        bytes += write->key ? strlen(write->key) : 0;
        bytes += write->value ? g_bytes_get_size(write->value) : 0;
        g_ptr_array_add(batch, write);
    }
    return batch;
}

static PbEtcdOperation *operation_of(struct write *write)
{
    write->operation = (PbEtcdOperation)PB_INIT(EtcdOperation);
    if (write->value) {
        write->put = (PbEtcdPut)PB_INIT(EtcdPut);
        write->put.key = write->key;
        write->put.value.data = (uint8_t *)g_bytes_get_data(write->value, &write->put.value.len);
        write->operation.put = &write->put;
    } else {
        write->remove = (PbEtcdDelete)PB_INIT(EtcdDelete);
        write->remove.key = write->key;
        write->operation.remove = &write->remove;
    }
    return &write->operation;
}

/* etcd refuses a key twice in one transaction, and only its last write matters. */
static size_t list_last_writes(const GPtrArray *batch, PbEtcdOperation **list)
{
    g_autoptr(GHashTable) last = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;

    for (unsigned i = 0; i < batch->len; i++) {
        struct write *write = batch->pdata[i];

        if (write->key)
            g_hash_table_insert(last, write->key, write);
    }
    for (unsigned i = 0; i < batch->len; i++) {
        struct write *write = batch->pdata[i];

        if (write->key && g_hash_table_lookup(last, write->key) == write)
            list[count++] = operation_of(write);
    }
    return count;
}

/* Puts an operation for each group in the list, and gives their number. */
static size_t list_groups(const GPtrArray *batch, struct groups *room, PbEtcdOperation **list)
{
    size_t writes = list_last_writes(batch, room->writes), count = 0;

    for (size_t first = 0; first < writes; first += GROUP_WRITES, count++) {
        PbEtcdTransaction *group = &room->transactions[count];

        *group = (PbEtcdTransaction)PB_INIT(EtcdTransaction);
        group->success = room->writes + first;
        group->n_success = MIN(writes - first, GROUP_WRITES);
        room->operations[count] = (PbEtcdOperation)PB_INIT(EtcdOperation);
        room->operations[count].transaction = group;
        list[count] = &room->operations[count];
    }
    return count;
}

/* The guard also fails when an earlier copy landed and its reply was lost. */
static bool has_landed(const writer *self, const PbEtcdOutcome *reply)
{
    const PbEtcdPair *leader = etcd_first_pair(reply->n_results ? reply->results[0]->page : NULL);

    return reply->succeeded || (leader->create_revision == self->config.reign->term &&
                                leader->version == self->version + 1);
}

static void on_stall(uv_timer_t *timer)
{
    writer *self = timer->data;

    if (!self->last_error)
        fail(&self->last_error, CODE_UNAVAILABLE, "etcd has not answered for %d s",
             STALL_MS / 1000);
    log_warning("changes are held up: %s", self->last_error->message);
    self->stalled = true;
    self->config.stalled(self->last_error, self->config.arg);
}

/* NULL only if the writer is stopped. */
static PbEtcdOutcome *send_until_answered(writer *self, const PbEtcdTransaction *request)
{
    PbEtcdOutcome *reply;

    uv_timer_start(&self->stall, on_stall, STALL_MS, 0);
    do {
        GError *error = NULL;

        reply =
            etcd_call(self->config.reign->etcd, ETCD_TRANSACT, request, ATTEMPT_LIMIT_MS, &error);
        g_clear_error(&self->last_error);
        self->last_error = error;
    } while (!reply && fiber_sleep(ETCD_RETRY_MS, NULL));
    uv_timer_stop(&self->stall);
    if (reply && self->stalled)
        log_info("etcd is answering again");
    self->stalled = false;
    return reply;
}

/* Guarded by the leader's key, whose version each batch raises. */
static PbEtcdOutcome *send_batch(writer *self, const GPtrArray *batch)
{
    PbEtcdComparison same_term = leader_since(self->config.reign->term);
    PbEtcdComparison same_version = PB_INIT(EtcdComparison);
    PbEtcdOperation raise = PB_INIT(EtcdOperation), look = PB_INIT(EtcdOperation);
    PbEtcdOperation *success[1 + BATCH_GROUPS] = { &raise };
    PbEtcdPut touch = PB_INIT(EtcdPut);
    PbEtcdRange leader = PB_INIT(EtcdRange);
    PbEtcdTransaction request = PB_INIT(EtcdTransaction);
    struct groups room;

    same_version.key = touch.key = leader.key = LEADER_KEY;
    same_version.with_case = PB_ETCD_COMPARISON_VERSION;
    same_version.version = self->version;
    touch.ignore_value = touch.ignore_lease = true;
    raise.put = &touch;
    look.range = &leader;
    request.n_compare = 2;
    request.compare = (PbEtcdComparison *[]){ &same_term, &same_version };
    request.n_success = 1 + list_groups(batch, &room, success + 1);
    request.success = success;
    request.n_failure = 1;
    request.failure = (PbEtcdOperation *[]){ &look };
    return send_until_answered(self, &request);
}

static void measure(const GPtrArray *batch, int64_t began_us)
{
    static struct metric time = { METRIC_HISTOGRAM, "paddock_scheduler_commit_seconds",
                                  "How long each etcd transaction took." };
    static struct metric writes = { METRIC_COUNTER, "paddock_scheduler_writes_total",
                                    "Writes in those transactions." };

    metric_observe(&time, (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC);
    metric_add(&writes, batch->len);
}

static bool commit_batch(writer *self)
{
    int64_t began_us = g_get_monotonic_time();
    size_t counted = 0;
    g_autoptr(GPtrArray) batch = take_batch(self);
    g_autoptr(PbEtcdOutcome) reply = send_batch(self, batch);

    if (!reply || !has_landed(self, reply))
        return false;
    self->version++;
    self->revision = etcd_revision(reply->header);
    self->durable += batch->len;
    waitq_wake(&self->landed);
    measure(batch, began_us);
    for (unsigned i = 0; i < batch->len; i++)
        counted += ((struct write *)batch->pdata[i])->counted;
    self->config.committed(counted, self->config.arg);
    return true;
}

static void commit_batches(void *arg)
{
    writer *self = arg;

    while (self->waiting.head ? commit_batch(self) : waitq_wait(&self->added, NULL)) {
    }
    self->config.reign->over = true;
}

/* Up to where we were one interval ago, which leaves a standby that long to catch up. */
static void compact(void *arg)
{
    writer *self = arg;
    PbEtcdCompaction request = PB_INIT(EtcdCompaction);

    for (int64_t compacted = 0, mark = self->revision; fiber_sleep(self->config.history_ms, NULL);
         mark = self->revision) {
        bool kept = self->keep_history;

        self->keep_history = false;
        if (kept || mark == compacted)
            continue;
        request.revision = mark;
        g_autoptr(PbEtcdDone) reply =
            etcd_call(self->config.reign->etcd, ETCD_COMPACT, &request, ATTEMPT_LIMIT_MS, NULL);
        if (reply)
            compacted = mark;
    }
}

writer *writer_start(const struct writer_config *config)
{
    writer *self = g_new(writer, 1);

    *self = (writer){ .config = *config, .version = 1, .revision = config->reign->term };
    uv_timer_init(loop_get(), &self->stall);
    self->stall.data = self;
    self->committer = fiber_spawn(commit_batches, self);
    self->compactor = fiber_spawn(compact, self);
    return self;
}

static void free_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void writer_stop(writer *self)
{
    if (!self)
        return;
    fiber_stop(self->committer);
    fiber_stop(self->compactor);
    g_queue_clear_full(&self->waiting, write_free);
    g_clear_error(&self->last_error);
    uv_close((uv_handle_t *)&self->stall, free_closed);
}
