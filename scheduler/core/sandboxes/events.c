#include "scheduler/core/sandboxes/events.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/tenants/key.h"

/* An event weighs one, and one more for each of its labels. */
#define WEIGHT_MAX 100000
#define EXAMINED_MAX 2000
#define POLL_MS 10000
#define FEED_PREFIX "ev-"

struct happening {
    GList in_core, in_feed;
    struct feed *feed;
    uint64_t number;
    int64_t time_us;
    PbEventType type;
    PbSandboxState state;
    map *labels;
    char *owner;    /* interned */
    char *snapshot; /* or NULL */
    char id[SANDBOX_ID_SIZE];
    char name[];
};

static void drop(core *c, struct happening *event)
{
    g_queue_unlink(&c->events, &event->in_core);
    g_queue_unlink(&event->feed->events, &event->in_feed);
    c->events_weight -= 1 + event->labels->count;
    map_unref(event->labels);
    g_ref_string_release(event->owner);
    g_free(event->snapshot);
    g_free(event);
}

void events_clear(core *c, struct tenant *tenant)
{
    const GQueue *events = tenant ? &tenant->feed.events : &c->events;

    while (events->head)
        drop(c, events->head->data);
}

/* Takes what `told` points to. */
static void add(core *c, struct feed *feed, const struct happening *told, const char *id,
                const char *name)
{
    struct happening *event = g_malloc(sizeof *event + strlen(name) + 1);

    *event = *told;
    event->in_core.data = event->in_feed.data = event;
    event->feed = feed;
    event->number = ++feed->last;
    event->time_us = c->wall_us;
    g_strlcpy(event->id, id, sizeof event->id);
    g_stpcpy(event->name, name);
    g_queue_push_tail_link(&c->events, &event->in_core);
    g_queue_push_tail_link(&feed->events, &event->in_feed);
    c->events_weight += 1 + event->labels->count;
    while (c->events_weight > WEIGHT_MAX)
        drop(c, c->events.head->data);
}

void events_add(core *c, const struct sandbox *sandbox, PbEventType type)
{
    if (sandbox->tenant->feed.id)
        add(c, &sandbox->tenant->feed,
            &(struct happening){ .type = type,
                                 .state =
                                     type == PB_EVENT_TYPE_DESTROYED ? 0 : sandbox_state(sandbox),
                                 .labels = map_ref(sandbox->labels),
                                 .owner = g_ref_string_acquire(sandbox->owner) },
            sandbox->id, sandbox_name(sandbox));
}

void events_add_of_snapshot(core *c, struct tenant *tenant, const PbDocument *snapshot,
                            PbEventType type)
{
    const PbSnapshotRecord *record = snapshot->snapshot;

    if (tenant->feed.id)
        add(c, &tenant->feed,
            &(struct happening){ .type = type,
                                 .labels = map_sorted(MAP_OF(record, labels)),
                                 .owner = g_ref_string_new_intern(record->owner),
                                 .snapshot = g_strdup(snapshot->name) },
            record->sandbox_id, record->sandbox_name);
}

static char *cursor_at(const struct feed *feed, uint64_t number)
{
    return g_strdup_printf("%s.%" G_GUINT64_FORMAT, feed->id, number);
}

/* Gives the number of the last event that was seen, or for another feed's cursor UINT64_MAX. */
static bool read_cursor(const struct feed *feed, const char *cursor, uint64_t *seen, GError **err)
{
    const char *dot = strchr(cursor, '.');

    *seen = feed->last;
    if (!*cursor)
        return true;
    if (!g_str_has_prefix(cursor, FEED_PREFIX) || !dot ||
        !g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT64_MAX, seen, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "cursor is not one that an event gave; leave it out to watch from now on");
    if (!g_str_has_prefix(cursor, feed->id))
        *seen = UINT64_MAX;
    return true;
}

static PbSandboxEvent *describe(const struct happening *event)
{
    PbSandboxEvent message = PB_INIT(SandboxEvent);
    PbTimestamp time = timestamp_of(event->time_us);
    g_autofree char *cursor = cursor_at(event->feed, event->number);

    message.cursor = cursor;
    message.time = &time;
    message.type = event->type;
    message.sandbox_id = (char *)event->id;
    message.name = (char *)event->name;
    message.state = event->state;
    message.snapshot = event->snapshot;
    MAP_LEND(&message, labels, event->labels);
    return pb_copy(&message);
}

static PbSandboxEvent *describe_gap(const core *c, struct feed *feed, uint64_t number)
{
    PbSandboxEvent message = PB_INIT(SandboxEvent);
    PbTimestamp time = timestamp_of(c->wall_us);
    g_autofree char *cursor = cursor_at(feed, number);

    message.cursor = cursor;
    message.time = &time;
    message.type = PB_EVENT_TYPE_GAP;
    return pb_copy(&message);
}

static bool is_wanted(const call *from, const PbWatchEventsRequest *request,
                      const struct happening *event)
{
    return key_sees(from->key, event->owner) &&
           !map_lacks(*event->labels, MAP_OF(request, labels)) &&
           (!*request->sandbox || g_str_equal(request->sandbox, event->id) ||
            g_str_equal(request->sandbox, event->name));
}

/* Gives how many it looked at. */
static unsigned collect(const call *from, const PbWatchEventsRequest *request, uint64_t seen,
                        page *found)
{
    struct feed *feed = &from->tenant->feed;
    const GList *next =
        g_queue_peek_nth_link(&feed->events, feed->events.length - (feed->last - seen));
    unsigned examined = 0;

    for (; next && examined < EXAMINED_MAX && !page_is_full(found); next = next->next, examined++)
        if (is_wanted(from, request, next->data))
            page_add(found, describe(next->data));
    return examined;
}

static bool check_filter(const PbWatchEventsRequest *request, GError **err)
{
    return (!*request->sandbox || target_check(request->sandbox, err)) &&
           labels_check("labels", MAP_OF(request, labels), err);
}

bool handle_poll_events(core *c, call *from, const PbWatchEventsRequest *request, GError **err)
{
    if (!authorize(c, from, methods[METHOD_WATCH_EVENTS].role, err) ||
        (!from->polled && !check_filter(request, err)))
        return false;
    struct feed *feed = &from->tenant->feed;
    uint64_t seen = from->polled_to, before_kept = feed->last - feed->events.length;
    g_auto(page) found = page_begin(0);
    PbEventBatch reply = PB_INIT(EventBatch);

    if (!feed->id)
        feed->id = new_id(c, FEED_PREFIX, 8);
    if (!from->polled && !read_cursor(feed, request->cursor, &seen, err))
        return false;
    if (seen < before_kept || seen > feed->last) {
        seen = feed->last;
        page_add(&found, describe_gap(c, feed, seen));
    }
    unsigned examined = collect(from, request, seen, &found);
    if (*request->cursor && !found.items->len && examined < EXAMINED_MAX &&
        c->now_ms < MIN(from->first_ms + POLL_MS, from->deadline_ms)) {
        from->polled = true;
        from->polled_to = seen + examined;
        return call_wait(&c->later, from);
    }

    g_autofree char *cursor = cursor_at(feed, seen + examined);
    LIST_LEND(&reply, events, found.items);
    reply.cursor = cursor;
    return call_reply(c, from, &reply);
}
