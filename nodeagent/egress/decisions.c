#include "nodeagent/egress/decisions.h"

#include "common/audit/audit.h"
#include "nodeagent/sandboxes/handlers.h"

/* Of refusals, and as many again of the rest, so that busy traffic does not hide a refusal. */
#define KEPT_MAX 500
#define TEXT_MAX 256
#define LATE_MAX 1024

struct kept {
    uint64_t cursor;
    GBytes *packed;
};

struct decisions {
    GQueue kept[2];      /* by whether they were allowed */
    uint64_t dropped[2]; /* the cursor of the last that was */
    uint64_t last;
};

/* The sandboxes that ended last, as a ring. */
static struct {
    char *id, *tenant;
} late[LATE_MAX];

void decisions_expect_late(const PbPlacement *ended)
{
    static size_t next;

    g_free(late[next].id);
    g_free(late[next].tenant);
    late[next].id = g_strdup(ended->id);
    late[next].tenant = g_strdup(ended->tenant);
    next = (next + 1) % LATE_MAX;
}

static const char *late_tenant(const char *id)
{
    for (size_t i = 0; i < LATE_MAX && late[i].id; i++)
        if (g_str_equal(late[i].id, id))
            return late[i].tenant;
    return NULL;
}

static void kept_free(void *kept)
{
    g_bytes_unref(((struct kept *)kept)->packed);
    g_free(kept);
}

void decisions_free(struct decisions *self)
{
    for (size_t i = 0; self && i < G_N_ELEMENTS(self->kept); i++)
        g_queue_clear_full(&self->kept[i], kept_free);
    g_free(self);
}

static char *bounded(const char *text)
{
    return g_utf8_make_valid(text, (gssize)strnlen(text, TEXT_MAX));
}

static GBytes *pack_for_tenant(const PbEgressEvent *event)
{
    PbNetworkDecision decision = PB_INIT(NetworkDecision);
    PbTimestamp time = PB_INIT(Timestamp);
    g_autofree char *name = decision.name = bounded(event->name);
    g_autofree char *method = decision.method = bounded(event->method);
    g_autofree char *path = decision.path = bounded(event->path);
    g_autofree char *reason = decision.reason = bounded(event->reason);

    time.seconds = event->time_us / G_USEC_PER_SEC;
    time.nanos = (int32_t)(event->time_us % G_USEC_PER_SEC * 1000);
    decision.time = &time;
    decision.allowed = event->allowed;
    decision.protocol = event->protocol;
    decision.address = event->address;
    decision.port = event->port;
    decision.grant = event->grant;
    decision.repeats = event->repeats;
    return pb_pack(&decision);
}

static void keep(struct decisions *self, const PbEgressEvent *event)
{
    bool allowed = event->allowed;
    /* By the clock, so that a cursor from before a restart still comes before all of these. */
    struct kept latest = { MAX(self->last + 1, (uint64_t)g_get_real_time()),
                           pack_for_tenant(event) };

    self->last = latest.cursor;
    g_queue_push_tail(&self->kept[allowed], g_memdup2(&latest, sizeof latest));
    if (self->kept[allowed].length > KEPT_MAX) {
        struct kept *oldest = g_queue_pop_head(&self->kept[allowed]);

        self->dropped[allowed] = oldest->cursor;
        kept_free(oldest);
    }
}

static void audit(const char *tenant, const PbEgressEvent *event)
{
    g_autoptr(GString) target = g_string_new(*event->name ? event->name : event->address);
    g_autoptr(GString) detail = g_string_new(NULL);

    if (event->port)
        g_string_append_printf(target, ":%u", event->port);
    if (*event->grant)
        g_string_append_printf(detail, "grant=%s ", event->grant);
    if (*event->method)
        g_string_append_printf(detail, "method=%s path=%s ", event->method, event->path);
    if (*event->name && *event->address)
        g_string_append_printf(detail, "address=%s ", event->address);
    g_string_append(detail, event->reason);
    audit_record(&(struct audit_note){ .type = *event->grant ? "credential" : "egress",
                                       .tenant = tenant,
                                       .sandbox = event->sandbox,
                                       .action = event->protocol,
                                       .target = target->str,
                                       .outcome = event->allowed ? "allowed" : "denied",
                                       .detail = g_strchomp(detail->str),
                                       .untold = event->repeats });
}

void decisions_note(const PbEgressEvent *event)
{
    sandbox *known = sandbox_find(event->sandbox);

    audit(known ? known->placement->tenant : late_tenant(event->sandbox), event);
    if (known)
        keep(known->decisions = known->decisions ?: g_new0(struct decisions, 1), event);
}

/* The earlier of the two, which it then steps past; NULL once both are through. */
static const struct kept *next_of(const GList *links[static 2])
{
    const struct kept *first = links[0] ? links[0]->data : NULL;
    const struct kept *second = links[1] ? links[1]->data : NULL;

    if (!first && !second)
        return NULL;
    size_t which = !first || (second && second->cursor < first->cursor);
    links[which] = links[which]->next;
    return which ? second : first;
}

PbNetworkLog *serve_get_network_log(sandbox *target, const PbGetNetworkLogRequest *request,
                                    GError **err)
{
    static const struct decisions none;
    const struct decisions *self = target->decisions ?: &none;
    const GList *links[] = { self->kept[false].head,
                             request->refused_only ? NULL : self->kept[true].head };
    PbNetworkLog *log = pb_copy(&(PbNetworkLog)PB_INIT(NetworkLog));

    log->decisions = g_new(PbNetworkDecision *, G_N_ELEMENTS(links) * KEPT_MAX);
    for (const struct kept *each; (each = next_of(links));)
        if (each->cursor > request->cursor)
            log->decisions[log->n_decisions++] =
                pb_unpack(PB_TYPE(NetworkDecision), each->packed, NULL);
    log->cursor = MAX(self->last, request->cursor);
    log->truncated = self->dropped[false] > request->cursor ||
                     (!request->refused_only && self->dropped[true] > request->cursor);
    return log;
}
