#include "scheduler/etcd/election.h"

#include "common/daemon/log.h"
#include "scheduler/etcd/keys.h"

#define LEASE_SECONDS 3
#define RENEW_EVERY_MS 500
/* Leaves time to try another member before the lease runs out. */
#define RENEW_LIMIT_MS 1000
#define CALL_LIMIT_MS 1500

static void *lease_call(struct etcd *etcd, enum etcd_method method, int64_t lease)
{
    PbEtcdLeaseId request = PB_INIT(EtcdLeaseId);

    request.id = lease;
    return etcd_call(etcd, method, &request, RENEW_LIMIT_MS, NULL);
}

/* No answer ends nothing: if etcd is down nobody else can lead, and reads should go on. */
static void keep_lease(void *arg)
{
    reign *self = arg;

    for (int64_t pause = RENEW_EVERY_MS; !self->over && fiber_sleep(pause, NULL);) {
        g_autoptr(PbEtcdLease) lease = lease_call(self->etcd, ETCD_KEEP_ALIVE, self->lease);

        if (lease && lease->seconds <= 0)
            self->over = true;
        else if (lease)
            self->confirmed_ms = now_ms();
        pause = lease ? RENEW_EVERY_MS : ETCD_RETRY_MS;
    }
}

static reign *reign_new(struct etcd *etcd, GError **err)
{
    PbEtcdGrant grant = PB_INIT(EtcdGrant);

    grant.seconds = LEASE_SECONDS;
    g_autoptr(PbEtcdLease) lease = etcd_call(etcd, ETCD_GRANT, &grant, CALL_LIMIT_MS, err);
    if (!lease)
        return NULL;
    reign *self = g_new(reign, 1);

    *self = (reign){ .etcd = etcd, .lease = lease->id, .confirmed_ms = now_ms() };
    self->keeper = fiber_spawn(keep_lease, self);
    return self;
}

bool reign_is_in_doubt(const reign *self, int64_t ms)
{
    return now_ms() - self->confirmed_ms > LEASE_SECONDS * 1000 + ms;
}

void reign_free(reign *self)
{
    if (!self)
        return;
    g_auto(fiber_scope) limit = fiber_shield(RENEW_LIMIT_MS);

    fiber_stop(self->keeper);
    pb_free(lease_call(self->etcd, ETCD_REVOKE, self->lease));
    g_free(self);
}

PbEtcdComparison leader_since(int64_t term)
{
    PbEtcdComparison same = PB_INIT(EtcdComparison);

    same.key = LEADER_KEY;
    same.target = PB_ETCD_TARGET_CREATION;
    same.with_case = PB_ETCD_COMPARISON_CREATE_REVISION;
    same.create_revision = term;
    return same;
}

/* Whether it worked is left for the watch to say, so a lost reply does not matter. */
static bool claim(const reign *bid, const char *holder, GError **err)
{
    PbEtcdComparison vacant = leader_since(0);
    PbEtcdPut put = PB_INIT(EtcdPut);
    PbEtcdOperation take = PB_INIT(EtcdOperation);
    PbEtcdTransaction request = PB_INIT(EtcdTransaction);

    put.key = LEADER_KEY;
    put.value = (ProtobufCBinaryData){ strlen(holder), (uint8_t *)holder };
    put.lease = bid->lease;
    take.put = &put;
    request.n_compare = request.n_success = 1;
    request.compare = (PbEtcdComparison *[]){ &vacant };
    request.success = (PbEtcdOperation *[]){ &take };
    g_autoptr(PbEtcdOutcome) reply =
        etcd_call(bid->etcd, ETCD_TRANSACT, &request, CALL_LIMIT_MS, err);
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
        pb_free(lease_call(view->etcd, ETCD_REVOKE, view->leader.lease));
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
