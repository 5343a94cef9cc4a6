#include "scheduler/leader.h"

#include "common/audit/audit.h"
#include "common/base/random.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "common/link/renewal.h"
#include "common/pki/certificate.h"
#include "scheduler/control/audit.h"
#include "scheduler/metrics.h"

#define TICK_MS 100
#define HISTORY_MS 60000
/* A standby hears from etcd about once a second. */
#define STANDBY_FRESH_MS 5000

static struct {
    const struct leader_config *config;
    struct hub *hub;
    struct etcd *etcd;
    char *holder;
    core *core;
    reign *reign;
    writer *writer; /* NULL unless we lead */
    bool serving;
    bool acting;
    int64_t standing_by_until;
    const char *request_id; /* of the call that the core is taking in, or NULL */
} self;

static void step(struct event event);

static void on_answer(void *id, GBytes *reply, const GError *error)
{
    if (id)
        step((struct event){ EVENT_ANSWER, .id = GPOINTER_TO_SIZE(id), .body = reply,
                             .error = error });
}

static void make_call(const action *what)
{
    struct link_call call = { &methods[what->method], NULL, what->text, now_ms() + what->timeout_ms,
                              what->body };
    void *id = GSIZE_TO_POINTER(what->id);
    g_autoptr(GError) error = NULL;

    if (!hub_call(self.hub, what->link, &call, on_answer, id, &error))
        on_answer(id, NULL, error);
}

static void carry_out(const action *what)
{
    switch (what->kind) {
    case ACTION_ANSWER:
        hub_answer(self.hub, what->link, what->id, what->body, what->error);
        break;
    case ACTION_CALL:
        make_call(what);
        break;
    case ACTION_WRITE:
        writer_add(self.writer, control_is_restoring() ? NULL : what->text, what->body);
        break;
    case ACTION_DROP:
        hub_drop(self.hub, what->link);
        break;
    case ACTION_AUDIT:
        audit_record(what->note);
        break;
    case ACTION_LOG:
        log_fields("info", what->request_id ?: self.request_id, what->text, NULL);
        break;
    }
}

/* An action can cause an event, whose own actions then wait their turn. */
static void act(void)
{
    if (self.acting)
        return;
    self.acting = true;
    for (action *next; (next = core_next_action(self.core)); action_free(next))
        carry_out(next);
    self.acting = false;
}

static void step(struct event event)
{
    if (!self.writer)
        return;
    event.now_ms = now_ms();
    event.wall_us = g_get_real_time();
    core_step(self.core, &event);
    act();
}

static void on_joined(const struct hub_peer *peer, void *arg)
{
    step((struct event){ EVENT_JOINED, .link = peer->id,
                         .node = peer->kind == PEER_NODE ? peer->name : NULL,
                         .fingerprint = peer->fingerprint });
}

static void on_left(const struct hub_peer *peer, void *arg)
{
    step((struct event){ EVENT_LEFT, .link = peer->id });
}

static void on_call(const struct hub_peer *peer, uint64_t id, const struct link_call *call,
                    void *arg)
{
    if (control_take(peer, id, call))
        return;
    self.request_id = call->request_id;
    step((struct event){ EVENT_CALL, .link = peer->id, .id = id, .method = call->method,
                         .caller = call->caller, .request_id = call->request_id, .body = call->body,
                         .deadline_ms = call->deadline });
    self.request_id = NULL;
}

static void on_cancelled(const struct hub_peer *peer, uint64_t id, void *arg)
{
    step((struct event){ EVENT_CANCELLED, .link = peer->id, .id = id });
}

static void start_serving(void)
{
    log_info("leading %s, term %" G_GUINT64_FORMAT, core_cluster_id(self.core), control_term());
    self.serving = true;
    step((struct event){ EVENT_LEAD, .term = control_term(),
                         .url = *self.config->control.schedulers });
    control_audit_use(self.core, true);
    hub_lead(self.hub, core_cluster_id(self.core), control_term());
    daemon_ready();
}

static void on_committed(size_t count, void *arg)
{
    step((struct event){ EVENT_COMMITTED, .writes = count });
    /* Nodes bind themselves to a new cluster's id, so they hear it only once it is durable. */
    if (!self.serving)
        start_serving();
}

static void on_stalled(const GError *cause, void *arg)
{
    step((struct event){ EVENT_STALLED, .error = cause });
}

static void reset_core(void *arg)
{
    control_audit_use(NULL, false);
    control_reset();
    core_free(self.core);
    self.core = core_new(random_bytes);
    core_take_authority(self.core, self.config->control.authority);
}

static bool load_record(const char *key, GBytes *value, void *arg, GError **err)
{
    return control_owns(key) ? control_load(key, value, err)
                             : core_load(self.core, key, value, err);
}

static void on_standing_by(void *arg)
{
    control_audit_use(self.core, false);
    self.standing_by_until = now_ms() + STANDBY_FRESH_MS;
    daemon_ready();
}

/*
 * Etcd may be down, or we may be on the small side of a partition. There our heartbeats would keep
 * API servers' routes alive while a successor gave the same names to new sandboxes.
 */
static bool reign_goes_on(void)
{
    return !self.reign->over && !control_wants_new_reign() &&
           !reign_is_in_doubt(self.reign, core_trust_ms(self.core));
}

static bool lead(GError **err)
{
    const struct leader_config *config = self.config;
    bool founded = core_cluster_id(self.core) != NULL;

    if (!founded && !core_found(self.core, config->first_tenant, config->first_key_hash,
                                g_get_real_time(), err))
        return false;
    self.writer = writer_start(
        &(struct writer_config){ self.reign, on_committed, on_stalled, .history_ms = HISTORY_MS });
    control_lead(&(struct control_reign){ self.reign, self.writer, self.core, self.hub, act });
    act();
    if (founded)
        start_serving();
    while (reign_goes_on() && fiber_sleep(TICK_MS, NULL))
        if (!control_is_restoring())
            step((struct event){ EVENT_TICK });
    log_info("no longer leading");

    g_autoptr(writer) stopping = g_steal_pointer(&self.writer);
    self.serving = false;
    control_audit_use(NULL, false);
    hub_step_down(self.hub);
    control_step_down();
    return true;
}

bool leader_is_ready(GError **err)
{
    if (self.serving ? core_stats(self.core).stalled : now_ms() > self.standing_by_until)
        return fail(err, CODE_UNAVAILABLE, "etcd is not answering");
    return !self.serving || !control_is_restoring() ||
           fail(err, CODE_UNAVAILABLE, "the cluster is being restored");
}

static void on_scrape(void *arg)
{
    struct core_stats stats = self.serving ? core_stats(self.core) : (struct core_stats){ 0 };

    metrics_describe(self.serving ? control_term() : 0, &stats);
}

static char *sign_own_certificate(void *arg, GError **err)
{
    const struct control_config *control = &self.config->control;

    return certificate_renew(control->authority, self.config->identity->certificate,
                             control->certificate_hours, err);
}

static void on_renewed(void *arg)
{
    if (self.hub)
        hub_refresh(self.hub);
}

void leader_run(GError **err)
{
    static const struct follower follower = { reset_core, load_record, on_standing_by,
                                              .upheaval = RESTORE_KEY };

    for (bool well = true; well;) {
        self.reign = election_win(self.etcd, self.holder, &follower, err);
        well = self.reign && lead(err);
        g_clear_pointer(&self.reign, reign_free);
    }
}

/* One process at a time can listen on an address, in one network namespace of a running kernel. */
static char *name_of_listener(const char *url, GError **err)
{
    g_autofree char *boot = NULL;
    g_autofree char *network = g_file_read_link("/proc/self/ns/net", err);

    if (!network || !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, err))
        return NULL;
    return g_strdup_printf("%s %s %s %s", g_get_host_name(), g_strstrip(boot), network, url);
}

bool leader_listen(const struct leader_config *config, GError **err)
{
    static struct renewal renewal;
    struct hub_config links = {
        config->listen, config->identity, HUB_HEARTBEAT_MS,         on_joined,
        on_left,        on_call,          .cancelled = on_cancelled
    };

    self.config = config;
    renewal = (struct renewal){ config->identity, sign_own_certificate, on_renewed };
    if (peer_kind_of(config->identity->name) != PEER_SCHEDULER)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "identity: the certificate is for %s; a scheduler needs one for %s",
                    config->identity->name, SCHEDULER_IDENTITY);
    control_init(&config->control);
    metrics_on_scrape(on_scrape, NULL);
    renewal_check(&renewal);
    renewal_start(&renewal);
    self.etcd = etcd_new((const char *const *)config->etcd, config->etcd_identity, err);
    self.holder = self.etcd ? name_of_listener(config->listen, err) : NULL;
    self.hub = self.holder ? hub_start(&links, err) : NULL;
    return self.hub != NULL;
}
