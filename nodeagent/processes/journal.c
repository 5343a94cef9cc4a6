#include "nodeagent/processes/journal.h"

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "nodeagent/storage/ledger.h"

#define MIB ((uint64_t)1 << 20)

/* An attached command's caller has its output already, so most of a flood is never written. */
#define RECORD_DELAY_MS 20
#define OUTPUT_DELAY_MS 1000
#define RETRY_MS 1000
#define EXPIRY_MS 600000

#define CHUNK_MAX ((size_t)64 << 10)
#define CHUNK_COST 256
/* In all, and of one process. From half of either on, they are written at once. */
#define UNSAVED_MAX (12 * MIB)
#define UNSAVED_CHUNKS_MAX 1024
/* Of attached commands that have ended, while the ledger cannot be written. */
#define HELD_RECORDS_MAX 2000

static struct metric failing = { METRIC_GAUGE, "paddock_node_ledger_failing",
                                 "1 while commands' records cannot be saved." };
static struct metric dropped = { METRIC_COUNTER, "paddock_node_records_dropped_total",
                                 "Commands whose end was never saved." };

static const struct ledger_limits limits = {
    .detached_log_bytes = 16 * MIB,
    .attached_log_bytes = MIB,
    .sandbox_log_bytes = 128 * MIB,
    .tenant_log_bytes = 1024 * MIB,
    .sandbox_records = 1000,
    .tenant_records = 100000,
};

static struct {
    int64_t keep_seconds;
    GPtrArray *queued; /* of processes */
    int64_t due_ms;
    struct waitq urged;
    size_t unsaved; /* the cost of all chunks that are waiting or being written */
    uint64_t batches_begun, batches_done;
    struct waitq written;
    GError *failure; /* of the last batch */
} journal = { .due_ms = NO_DEADLINE };

static void write_within(int64_t ms)
{
    if (now_ms() + ms >= journal.due_ms)
        return;
    journal.due_ms = now_ms() + ms;
    waitq_wake(&journal.urged);
}

static void enqueue(process *changed, int64_t delay_ms)
{
    if (!changed->queued)
        g_ptr_array_add(journal.queued, process_ref(changed));
    changed->queued = true;
    write_within(delay_ms);
}

static bool is_urgent(const process *changed)
{
    return !journal.failure && (changed->info->detached || changed->followers);
}

void journal_note(process *changed)
{
    enqueue(changed, journal.failure ? RETRY_MS : is_urgent(changed) ? 0 : RECORD_DELAY_MS);
}

static void drop_chunk(void *arg)
{
    PbLogChunk *chunk = arg;

    journal.unsaved -= chunk->data.len + CHUNK_COST;
    pb_free(chunk);
}

static void add_output(process *to, uint32_t fd, ProtobufCBinaryData *data)
{
    PbLogChunk *last = g_queue_peek_tail(&to->unsaved);
    size_t size = data->len;

    if (last && last->fd == fd && last->data.len + size <= CHUNK_MAX) {
        last->data.data = g_realloc(last->data.data, last->data.len + size);
        memcpy(last->data.data + last->data.len, data->data, size);
        last->data.len += size;
    } else {
        last = pb_copy(&(PbLogChunk)PB_INIT(LogChunk));
        last->fd = fd;
        last->offset = to->info->output_bytes;
        last->data = *data;
        *data = (ProtobufCBinaryData){ 0 };
        g_queue_push_tail(&to->unsaved, last);
        journal.unsaved += CHUNK_COST;
    }
    to->info->output_bytes += size;
    journal.unsaved += size;
}

/* What the ledger would delete at once. */
static void drop_outdated(process *of)
{
    for (const PbLogChunk *first;
         (first = g_queue_peek_head(&of->unsaved)) &&
         first->offset + first->data.len + ledger_log_limit(of->info) <= of->info->output_bytes;)
        drop_chunk(g_queue_pop_head(&of->unsaved));
}

/* One that has written little never waits for another's flood. */
static bool is_ahead(const process *of)
{
    return of->unsaved.length >= (journal.unsaved > UNSAVED_MAX ? 2 : UNSAVED_CHUNKS_MAX);
}

bool journal_append(process *to, uint32_t fd, ProtobufCBinaryData *data, GError **err)
{
    while (is_ahead(to))
        if (!waitq_wait(&journal.written, err))
            return false;
    if (!data->len)
        return true;
    add_output(to, fd, data);
    drop_outdated(to);
    if (journal.failure && !to->info->detached)
        g_queue_clear_full(&to->unsaved, drop_chunk);
    bool much = !journal.failure &&
                (journal.unsaved > UNSAVED_MAX / 2 || to->unsaved.length > UNSAVED_CHUNKS_MAX / 2);
    enqueue(to, much || is_urgent(to) ? 0 : OUTPUT_DELAY_MS);
    return true;
}

bool journal_sync(GError **err)
{
    uint64_t needed = journal.batches_begun + (journal.queued->len > 0);

    if (journal.queued->len)
        write_within(0);
    while (journal.batches_done < needed)
        if (!waitq_wait(&journal.written, err))
            return false;
    return true;
}

bool journal_check(GError **err)
{
    return !journal.failure || fail(err, CODE_RESOURCE_EXHAUSTED,
                                    "the node cannot save commands' records and logs; ask an "
                                    "operator to check its disk");
}

static void conclude(process *of, struct ledger_entry *entry)
{
    const PbProcess *written = entry->record->process;

    if (!journal.failure) {
        of->saved_to = written->output_bytes;
        of->saved = true;
        if (written->ended_at)
            process_close(of);
    } else if (!written->ended_at || (written->detached && of->saved) ||
               journal.queued->len < HELD_RECORDS_MAX) {
        while (written->detached && entry->chunks.tail)
            g_queue_push_head(&of->unsaved, g_queue_pop_tail(&entry->chunks));
        enqueue(of, RETRY_MS);
    } else {
        metric_add(&dropped, 1);
        process_close(of);
    }
    g_queue_clear_full(&entry->chunks, drop_chunk);
    pb_free(entry->record);
    waitq_wake(&of->changed);
    process_unref(of);
}

static void write_batch(void)
{
    g_autoptr(GPtrArray) batch = g_steal_pointer(&journal.queued);
    g_autofree struct ledger_entry *entries = g_new(struct ledger_entry, batch->len);
    GError *failure = NULL;

    journal.queued = g_ptr_array_new();
    journal.due_ms = NO_DEADLINE;
    journal.batches_begun++;
    for (unsigned i = 0; i < batch->len; i++) {
        process *one = batch->pdata[i];

        entries[i] = (struct ledger_entry){ pb_copy(one->record), one->unsaved };
        g_queue_init(&one->unsaved);
        one->queued = false;
    }
    if (!ledger_write(entries, batch->len, &failure) && !journal.failure)
        log_warning("commands' records are not being saved: %s", failure->message);
    g_clear_error(&journal.failure);
    journal.failure = failure;
    metric_set(&failing, failure != NULL);
    for (unsigned i = 0; i < batch->len; i++)
        conclude(batch->pdata[i], &entries[i]);
    journal.batches_done++;
    waitq_wake(&journal.written);
}

static void await_due(void)
{
    while (now_ms() < journal.due_ms) {
        g_auto(fiber_scope) limit = fiber_limit(journal.due_ms - now_ms());

        waitq_wait(&journal.urged, NULL);
    }
}

static void keep_writing(void *unused)
{
    for (;;) {
        await_due();
        write_batch();
        /* Readers of the ledger get their turn. */
        fiber_yield();
    }
}

static void keep_expiring(void *unused)
{
    do {
        g_autoptr(GError) error = NULL;

        if (!ledger_expire(g_get_real_time() / G_USEC_PER_SEC - journal.keep_seconds, &error))
            log_warning("old commands' records were not deleted: %s", error->message);
    } while (fiber_sleep(EXPIRY_MS, NULL));
}

int64_t journal_keep_seconds(void)
{
    return journal.keep_seconds;
}

bool journal_start(uint64_t keep_hours, GError **err)
{
    if (keep_hours < 1 || keep_hours > 24 * 3650)
        return fail(err, CODE_INVALID_ARGUMENT, "process_hours: give from 1 hour to 10 years");
    if (!ledger_open(PRIVATE_DIR "/processes.db", &limits, err))
        return false;
    journal.keep_seconds = (int64_t)keep_hours * 3600;
    journal.queued = g_ptr_array_new();
    metric_set(&failing, 0);
    metric_add(&dropped, 0);
    fiber_go(keep_writing, NULL);
    fiber_go(keep_expiring, NULL);
    return true;
}
