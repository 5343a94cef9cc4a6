#include "scheduler/etcd/election.h"

#include "common/daemon/log.h"
#include "scheduler/etcd/keys.h"

#define LEASE_SECONDS 3
#define RENEW_EVERY_MS 500
/* Leaves time to try another member before the lease runs out. */
#define RENEW_LIMIT_MS 1000
#define CALL_LIMIT_MS 1500

static json_t *lease_call(struct etcd *etcd, const char *path, int64_t lease, GError **err)
{
    return etcd_call(etcd, path, json_pack("{sI}", "ID", (json_int_t)lease), RENEW_LIMIT_MS, err);
}

/* No answer ends nothing: while etcd is down nobody else can lead, and reads should go on. */
static void keep_lease(void *arg)
{
    reign *self = arg;

    for (int64_t pause = RENEW_EVERY_MS; !self->over && fiber_sleep(pause, NULL);) {
        g_autoptr(json_t) reply = lease_call(self->etcd, "lease/keepalive", self->lease, NULL);
        const json_t *result = json_object_get(reply, "result");

        if (result && etcd_get_number(result, "TTL") <= 0)
            self->over = true;
        pause = result ? RENEW_EVERY_MS : ETCD_RETRY_MS;
    }
}

static reign *reign_new(struct etcd *etcd, GError **err)
{
    g_autoptr(json_t) reply =
        etcd_call(etcd, "lease/grant", json_pack("{si}", "TTL", LEASE_SECONDS), CALL_LIMIT_MS, err);
    if (!reply)
        return NULL;
    reign *self = g_new(reign, 1);

    *self = (reign){ .etcd = etcd, .lease = etcd_get_number(reply, "ID") };
    self->keeper = fiber_spawn(keep_lease, self);
    return self;
}

void reign_free(reign *self)
{
    if (!self)
        return;
    g_auto(fiber_scope) limit = fiber_shield(RENEW_LIMIT_MS);

    fiber_stop(self->keeper);
    json_decref(lease_call(self->etcd, "lease/revoke", self->lease, NULL));
    g_free(self);
}

/* Whether it worked is left for the watch to say, so a lost reply does not matter. */
static bool claim(const reign *bid, const char *holder, GError **err)
{
    g_autoptr(json_t) reply =
        etcd_call(bid->etcd, "kv/txn",
                  json_pack("{s[{so ss si}] s[{s{so so sI}}]}", "compare", "key",
                            etcd_text(LEADER_KEY), "target", "CREATE", "create_revision", 0,
                            "success", "request_put", "key", etcd_text(LEADER_KEY), "value",
                            etcd_text(holder), "lease", (json_int_t)bid->lease),
                  CALL_LIMIT_MS, err);

    return reply != NULL;
}

static bool campaign(const mirror *view, const char *holder, reign **bid, GError **err)
{
    if (view->leader.term && !g_str_equal(view->leader.holder, holder)) {
        g_clear_pointer(bid, reign_free);
        view->follower->standing_by(view->follower->arg);
        return true;
    }
    if (view->leader.term)
        json_decref(lease_call(view->etcd, "lease/revoke", view->leader.lease, NULL));
    if (!*bid)
        *bid = reign_new(view->etcd, err);
    return *bid && claim(*bid, holder, err);
}

/* Says each thing once, since an outage would repeat it ten times a second. */
static void complain(GError **last, GError *error)
{
    if (!*last || (*last)->code != error->code)
        log_warning("%s", error->message);
    g_clear_error(last);
    *last = error;
}

reign *election_win(struct etcd *etcd, const char *holder, const struct follower *follower,
                    GError **err)
{
    g_auto(mirror) view = { etcd, follower };
    g_autoptr(reign) bid = NULL;
    g_autoptr(GError) complaint = NULL;

    while (fiber_check(err)) {
        GError *error = NULL;
        bool current = mirror_advance(&view, &error);

        if (view.broken) {
            g_propagate_error(err, error);
            return NULL;
        }
        if (bid && bid->over)
            g_clear_pointer(&bid, reign_free);
        /* The watch has come as far as our own key, so no earlier leader's write is missing. */
        if (current && bid && view.revision && view.leader.lease == bid->lease) {
            bid->term = view.leader.term;
            return g_steal_pointer(&bid);
        }
        if (current && (!view.revision || campaign(&view, holder, &bid, &error))) {
            g_clear_error(&complaint);
        } else if (fiber_sleep(ETCD_RETRY_MS, NULL)) {
            complain(&complaint, error);
        } else {
            g_clear_error(&error);
        }
    }
    return NULL;
}
