/* Follows the leader among the dials, and gives fibers their calls. */
#include "common/link/uplink.h"

#include "common/daemon/log.h"
#include "common/link/dial.h"
#include "common/link/renewal.h"
#include "common/loop/fiber.h"

#define LINKED_LIMIT_MS 60000

struct uplink {
    struct uplink_config config;
    struct dial *leader;
    char *cluster_id;
    uint64_t term;
    bool up;
    int64_t heard_at;  /* from the last leader, before its link ended */
    fiber *greeter;    /* runs config.linked */
    bool greeter_late; /* the link that it was running for is gone */
    GQueue held;       /* of struct served, which came before the link was up */
    struct renewal renewal;
    struct waitq came_up;
    size_t count;
    struct dial dials[];
};

struct served {
    struct uplink *link;
    struct dial *dial;
    uint64_t generation, id;
    const struct method *method;
    GBytes *request;
    int64_t deadline;
    char request_id[REQUEST_ID_MAX + 1];
};

static void served_free(void *arg)
{
    struct served *call = arg;

    g_bytes_unref(call->request);
    g_free(call);
}

static void serve(void *arg)
{
    struct served *call = arg;
    const struct uplink_config *config = &call->link->config;
    g_autoptr(GError) error = NULL;
    g_auto(fiber_scope) limit =
        fiber_limit(call->deadline == NO_DEADLINE ? NO_DEADLINE : call->deadline - now_ms());

    fiber_set_request_id(call->request_id);
    g_autoptr(GBytes) reply = config->serve(call->method, call->request, config->arg, &error);
    if (call->generation == call->dial->generation)
        session_answer(&call->dial->session, call->id, reply, error);
    served_free(call);
}

static void on_call(struct dial *dial, uint64_t call_id, const struct link_call *call)
{
    struct uplink *link = dial->owner;
    struct served *served = g_new(struct served, 1);

    *served = (struct served){ link,         dial,       dial->generation, call_id,
                               call->method, call->body, call->deadline };
    g_strlcpy(served->request_id, call->request_id, sizeof served->request_id);
    if (dial != link->leader)
        served_free(served);
    else if (link->up)
        fiber_go(serve, served);
    else
        g_queue_push_tail(&link->held, served);
}

static void come_up(struct uplink *link)
{
    log_info("linked to the scheduler at %s, term %" G_GUINT64_FORMAT, link->leader->url,
             link->term);
    link->up = true;
    waitq_wake(&link->came_up);
    for (struct served *call; (call = g_queue_pop_head(&link->held));)
        fiber_go(serve, call);
}

/* One fiber for however many links come and go meanwhile, so `linked` never runs twice at once. */
static void greet(void *arg)
{
    struct uplink *link = arg;

    while (link->leader && !link->up) {
        g_auto(fiber_scope) limit = fiber_limit(LINKED_LIMIT_MS);
        g_autofree char *cluster_id = g_strdup(link->cluster_id);
        g_autoptr(GError) error = NULL;

        link->greeter_late = false;
        bool accepted = link->config.linked(cluster_id, link->term, link->config.arg, &error);
        if (link->greeter_late)
            continue;
        if (accepted)
            come_up(link);
        else
            dial_drop(link->leader, error);
    }
    link->greeter = NULL;
}

static void on_leader(struct dial *dial, const PbLinkLeader *leader)
{
    struct uplink *link = dial->owner;
    bool same_cluster = g_strcmp0(link->cluster_id, leader->cluster_id) == 0;
    g_autoptr(GError) error = NULL;

    if (same_cluster && leader->term < link->term)
        fail(&error, CODE_FAILED_PRECONDITION,
             "its term, %" G_GUINT64_FORMAT ", ended when term %" G_GUINT64_FORMAT " began",
             leader->term, link->term);
    else if (link->leader && (!same_cluster || leader->term == link->term))
        fail(&error, CODE_FAILED_PRECONDITION,
             "%s leads too; list each scheduler of one cluster once", link->leader->url);
    if (error) {
        dial_drop(dial, error);
        return;
    }
    if (link->leader)
        dial_drop(link->leader, NULL);
    if (!dial->pipe.id)
        return;
    g_free(link->cluster_id);
    link->cluster_id = g_strdup(leader->cluster_id);
    link->term = leader->term;
    link->leader = dial;
    if (!link->greeter)
        link->greeter = fiber_go(greet, link);
}

static void on_ended(struct dial *dial)
{
    struct uplink *link = dial->owner;
    bool was_up = link->up;

    if (dial != link->leader)
        return;
    if (was_up)
        link->heard_at = dial->session.heard_at;
    link->leader = NULL;
    link->up = false;
    link->greeter_late = true;
    g_queue_clear_full(&link->held, served_free);
    if (was_up)
        log_warning("lost the link to the scheduler at %s", dial->url);
    if (was_up && link->config.unlinked)
        link->config.unlinked(link->config.arg);
}

struct uplink *uplink_start(const struct uplink_config *config, GError **err)
{
    /* nng's threads may post to an uplink that failed part way, so none is ever freed. */
    static GSList *all;
    size_t count = g_strv_length((char **)config->urls);

    if (!count) {
        fail(err, CODE_INVALID_ARGUMENT, "no scheduler is listed; give at least one URL");
        return NULL;
    }
    struct uplink *link = g_malloc0(sizeof *link + count * sizeof *link->dials);
    all = g_slist_prepend(all, link);
    link->config = *config;
    for (; link->count < count; link->count++) {
        struct dial *dial = &link->dials[link->count];

        *dial = (struct dial){
            .leads = on_leader, .called = on_call, .ended = on_ended, .owner = link
        };
        if (!dial_start(dial, config->urls[link->count], config->identity, err))
            return NULL;
    }
    return link;
}

bool uplink_is_up(const struct uplink *link)
{
    return link->up;
}

int64_t uplink_last_heard(const struct uplink *link)
{
    return link->up ? link->leader->session.heard_at : link->heard_at;
}

static bool check_up(const struct uplink *link, GError **err)
{
    if (link->up || (fiber_current() == link->greeter && !link->greeter_late))
        return true;
    for (size_t i = 0; i < link->count && !link->leader; i++)
        if (link->dials[i].objection)
            return fail(err, CODE_UNAVAILABLE, "no link to the scheduler at %s: %s",
                        link->dials[i].url, link->dials[i].objection->message);
    g_autofree char *urls = g_strjoinv(", ", (char **)link->config.urls);
    return fail(err, CODE_UNAVAILABLE,
                "no scheduler is leading at %s; try again, and if this lasts, check that "
                "paddock-scheduler and etcd are running",
                urls);
}

struct answer {
    GBytes *reply;
    GError *error;
    struct waitq came;
};

static void on_answer(void *arg, GBytes *reply, const GError *error)
{
    struct answer *answer = arg;

    if (error)
        answer->error = g_error_copy(error);
    else
        answer->reply = g_bytes_ref(reply);
    waitq_wake(&answer->came);
}

GBytes *uplink_call(struct uplink *link, enum method_id method, const PbCaller *caller,
                    GBytes *request, GError **err)
{
    struct link_call call = { &methods[method], caller, fiber_request_id(), fiber_deadline(),
                              request };
    struct answer answer = { 0 };

    if (!fiber_check(err) || !check_up(link, err))
        return NULL;
    struct session *session = &link->leader->session;
    uint64_t id = session_call(session, &call, on_answer, &answer, err);
    if (!id)
        return NULL;
    if (!waitq_wait(&answer.came, err))
        session_abandon(session, id);
    else if (answer.error)
        g_propagate_error(err, answer.error);
    return answer.reply;
}

void *uplink_call_pb(struct uplink *link, enum method_id method, const PbCaller *caller,
                     const void *request, GError **err)
{
    g_autoptr(GBytes) packed = pb_pack(request);
    g_autoptr(GBytes) reply = uplink_call(link, method, caller, packed, err);

    return reply ? pb_unpack(methods[method].response, reply, err) : NULL;
}

static char *ask_for_certificate(void *arg, GError **err)
{
    struct uplink *link = arg;
    PbNothing request = PB_INIT(Nothing);

    while (!link->up && waitq_wait(&link->came_up, NULL)) {
    }
    g_autoptr(PbRenewal) reply =
        check_up(link, err) ? uplink_call_pb(link, METHOD_RENEW_CERTIFICATE, NULL, &request, err)
                            : NULL;
    return reply ? g_strdup(reply->certificate) : NULL;
}

static void refresh_dials(void *arg)
{
    const struct uplink *link = arg;

    for (const struct dial *dial = link->dials; dial < link->dials + link->count; dial++)
        socket_refresh(&dial->socket, dial->url, dial->me);
}

void uplink_renew(struct uplink *link, identity *me)
{
    link->renewal = (struct renewal){ me, ask_for_certificate, refresh_dials, link };
    renewal_start(&link->renewal);
}
