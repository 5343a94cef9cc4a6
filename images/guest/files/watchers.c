/* Watches whose events wait here to be asked for. */
#include "common/base/random.h"
#include "images/guest/base/handlers.h"
#include "images/guest/files/watch.h"

/* Half of the kernel's limit on inotify instances. */
#define WATCHERS_MAX 64
#define ABANDONED_MS 3600000
#define WAITING_MAX ((size_t)1 << 20)
#define EVENT_COST 16
/* Leaves room in a guest's message for one more event with the longest names. */
#define REPLY_MAX ((size_t)64 << 10)
#define ID_BYTES 8

typedef struct watcher {
    char *id;
    PbWatchFilesRequest *request;
    bool live;
    bool folder;
    GQueue events; /* of PbFileEvent */
    size_t waiting;
    GError *failure; /* it is over */
    int64_t polled_ms;
    bool removed;
    struct waitq changed;
} watcher;

static GHashTable *table(void)
{
    static GHashTable *by_id;

    return by_id = by_id ?: g_hash_table_new(g_str_hash, g_str_equal);
}

static void clear_watcher(void *arg)
{
    watcher *self = arg;

    g_free(self->id);
    pb_free(self->request);
    g_queue_clear_full(&self->events, pb_free);
    g_clear_error(&self->failure);
}

static void watcher_unref(watcher *self)
{
    g_rc_box_release_full(self, clear_watcher);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(watcher, watcher_unref)

static size_t cost_of(const PbFileEvent *event)
{
    return protobuf_c_message_get_packed_size(&event->base) + EVENT_COST;
}

static bool keep_event(const PbFileEvent *event, void *arg, GError **err)
{
    watcher *self = arg;
    const PbFileEvent *last = g_queue_peek_tail(&self->events);
    PbFileEvent gap = PB_INIT(FileEvent);

    if (event->change == PB_FILE_CHANGE_WATCHING) {
        self->live = true;
        self->folder = event->folder;
        waitq_wake(&self->changed);
        return true;
    }
    gap.change = PB_FILE_CHANGE_GAP;
    if (self->waiting > WAITING_MAX && last->change == PB_FILE_CHANGE_GAP)
        return true;
    g_queue_push_tail(&self->events, pb_copy(self->waiting > WAITING_MAX ? &gap : event));
    self->waiting += cost_of(self->events.tail->data);
    return true;
}

static void watch(void *arg)
{
    watcher *self = arg;
    GError *failure = NULL;

    watch_run(self->request, keep_event, self, &failure);
    self->failure = failure;
    waitq_wake(&self->changed);
}

static void remove_watcher(watcher *self)
{
    self->removed = true;
    g_hash_table_remove(table(), self->id);
    waitq_wake(&self->changed);
}

static void live(void *arg)
{
    g_autoptr(watcher) self = arg;
    g_autoptr(fiber) watching = fiber_spawn(watch, self);

    while (!self->removed && now_ms() < self->polled_ms + ABANDONED_MS) {
        g_auto(fiber_scope) limit = fiber_limit(self->polled_ms + ABANDONED_MS - now_ms());

        waitq_wait(&self->changed, NULL);
    }
    remove_watcher(self);
}

/* The response borrows from the watcher, whose own fiber cannot run before that is packed. */
static void describe(const watcher *self, PbWatcher *response)
{
    response->id = self->id;
    response->folder = self->folder;
}

bool serve_create_watcher(const PbWatchFilesRequest *request, PbWatcher *response, GError **err)
{
    if (g_hash_table_size(table()) >= WATCHERS_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED, "the sandbox has %d watchers; remove one first",
                    WATCHERS_MAX);
    g_autoptr(watcher) self = g_rc_box_new0(watcher);

    self->id = random_id("w-", ID_BYTES);
    self->request = pb_copy(request);
    self->polled_ms = now_ms();
    g_hash_table_insert(table(), self->id, self);
    fiber_go(live, g_rc_box_acquire(self));
    while (!self->live) {
        if (self->failure ? !fail_with(err, self->failure) : !waitq_wait(&self->changed, err)) {
            remove_watcher(self);
            return false;
        }
    }
    describe(self, response);
    return true;
}

static watcher *find(const PbWatcherRequest *request, GError **err)
{
    watcher *found = g_hash_table_lookup(table(), request->watcher);

    if (!found)
        fail(err, CODE_NOT_FOUND, "the sandbox has no such watcher; create another");
    return found;
}

bool serve_poll_watcher(const PbWatcherRequest *request, PbPollWatcherResponse *response,
                        GError **err)
{
    /* The response borrows from it, and is packed before any other call can get here. */
    static GPtrArray *lent;
    watcher *self = find(request, err);

    if (!self)
        return false;
    if (self->failure && !self->events.head)
        return fail_with(err, self->failure);
    self->polled_ms = now_ms();
    g_clear_pointer(&lent, g_ptr_array_unref);
    lent = g_ptr_array_new_with_free_func(pb_free);
    for (size_t before = self->waiting; self->events.head && before - self->waiting < REPLY_MAX;) {
        self->waiting -= cost_of(self->events.head->data);
        g_ptr_array_add(lent, g_queue_pop_head(&self->events));
    }
    response->events = (PbFileEvent **)lent->pdata;
    response->n_events = lent->len;
    response->more = self->events.head != NULL;
    return true;
}

bool serve_remove_watcher(const PbWatcherRequest *request, PbWatcher *response, GError **err)
{
    watcher *self = find(request, err);

    if (!self)
        return false;
    describe(self, response);
    remove_watcher(self);
    return true;
}
