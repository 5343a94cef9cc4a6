/* events: one WatchEvents call after another, each going on from the last one's cursor. */
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"

static char *first_cursor;

static const GOptionEntry options[] = {
    OPTION_TEXT("cursor", &first_cursor, "CURSOR",
                "Start after the event with this cursor, not now"),
    { 0 },
};

struct watch {
    client *api;
    PbWatchEventsRequest request; /* owns its cursor */
    bool json;
    bool live;
    bool was_live;
};

static void print_event(const PbSandboxEvent *event)
{
    g_autofree char *time = describe_time(event->time, "-");
    g_autofree char *labels = describe_labels(PAIRS_OF(event, labels));
    const char *type = describe_word(PB_TYPE(EventType), event->type);

    if (event->type == PB_EVENT_TYPE_GAP)
        print_line("%s  %-13s  some events are missing here; see `paddock list`", time, type);
    else
        print_line("%s  %-13s  %s  %-11s  %s  %s", time, type, event->sandbox_id,
                   event->state ? describe_word(PB_TYPE(SandboxState), event->state)
                                : or_dash(event->snapshot),
                   or_dash(event->name), labels);
}

static bool show(struct watch *self, const PbSandboxEvent *event, GError **err)
{
    g_free(self->request.cursor);
    self->request.cursor = g_strdup(event->cursor);
    if (event->type == PB_EVENT_TYPE_WATCHING) {
        say(self->was_live ? "watching again" : "watching; Ctrl-C ends it");
        self->live = self->was_live = true;
    } else if (self->json) {
        print_message_line(event);
    } else {
        print_event(event);
    }
    return print_flush(err);
}

/* It ends only by failing. */
static void follow(struct watch *self, GError **err)
{
    g_autoptr(stream) call = client_ask(self->api, METHOD_WATCH_EVENTS, &self->request, err);

    if (!call)
        return;
    for (;;) {
        g_autoptr(PbSandboxEvent) event = stream_expect(call, PB_TYPE(SandboxEvent), err);

        if (!event || !show(self, event, err))
            return;
    }
}

static bool follow_through_outages(struct watch *self, GError **err)
{
    do {
        g_autoptr(GError) error = NULL;

        follow(self, &error);
        if (!self->was_live || !error_may_pass(error))
            return fail_with(err, error);
        if (self->live)
            say("trying to resume: %s", error->message);
        self->live = false;
    } while (pause_to_retry(err));
    return false;
}

static bool events(struct invocation *call, GError **err)
{
    struct watch self = { .request = PB_INIT(WatchEventsRequest), .json = call->json };
    g_autoptr(pairs) labels = read_filter(err);

    if (!labels || !read_target(call, &self.request.sandbox, err))
        return false;
    PAIRS_LEND(&self.request, labels, labels);
    g_autoptr(client) api = client_find(err);
    self.api = api;
    self.request.cursor = g_strdup(first_cursor);
    bool ok = api && follow_through_outages(&self, err);
    g_free(self.request.cursor);
    return ok;
}

const struct command events_command = {
    .name = "events",
    .summary = "Print what happens to sandboxes, a line each, until interrupted",
    .usage = "[--name NAME | ID] [OPTIONS]",
    .example = "paddock events --label team=infra --json",
    .options = { name_options, filter_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = events,
};
