#include "scheduler/leader.h"

#include "common/base/random.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"
#include "common/link/hub.h"
#include "scheduler/core/core.h"
#include "scheduler/etcd/writer.h"

#define TICK_MS 100
#define HISTORY_MS 60000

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
} self;

static void step(struct event event);

static void on_answer(void *id, GBytes *reply, const GError *error)
{
    if (id)
        step((struct event){ EVENT_ANSWER, .id = GPOINTER_TO_SIZE(id), .error = error });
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
        writer_add(self.writer, what->text, what->body);
        break;
    case ACTION_DROP:
        hub_drop(self.hub, what->link);
        break;
    case ACTION_LOG:
        log_info("%s", what->text);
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
                         .node = peer->kind == PEER_NODE ? peer->name : NULL });
}

static void on_left(const struct hub_peer *peer, void *arg)
{
    step((struct event){ EVENT_LEFT, .link = peer->id });
}

static void on_call(const struct hub_peer *peer, uint64_t id, const struct link_call *call,
                    void *arg)
{
    step((struct event){ EVENT_CALL, .link = peer->id, .id = id, .method = call->method,
                         .caller = call->caller, .request_id = call->request_id, .body = call->body,
                         .deadline_ms = call->deadline });
}

static void on_cancelled(const struct hub_peer *peer, uint64_t id, void *arg)
{
    step((struct event){ EVENT_CANCELLED, .link = peer->id, .id = id });
}

static void start_serving(void)
{
    log_info("leading %s, term %" G_GINT64_FORMAT, core_cluster_id(self.core), self.reign->term);
    self.serving = true;
    step((struct event){ EVENT_LEAD, .term = self.reign->term, .url = self.config->listen });
    hub_lead(self.hub, core_cluster_id(self.core), self.reign->term);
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
    core_free(self.core);
    self.core = core_new(random_bytes);
}

static bool load_record(const char *key, GBytes *value, void *arg, GError **err)
{
    return core_load(self.core, key, value, err);
}

static void on_standing_by(void *arg)
{
    daemon_ready();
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
    act();
    if (founded)
        start_serving();
    while (!self.reign->over && fiber_sleep(TICK_MS, NULL))
        step((struct event){ EVENT_TICK });
    log_info("no longer leading");

    g_autoptr(writer) stopping = g_steal_pointer(&self.writer);
    hub_step_down(self.hub);
    return true;
}

void leader_run(GError **err)
{
    static const struct follower follower = { reset_core, load_record, on_standing_by };

    for (bool well = true; well;) {
        self.serving = false;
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
    struct hub_config links = {
        config->listen, config->identity, HUB_HEARTBEAT_MS,         on_joined,
        on_left,        on_call,          .cancelled = on_cancelled
    };

    self.config = config;
    if (peer_kind_of(config->identity->name) != PEER_SCHEDULER)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "identity: the certificate is for %s; a scheduler needs one for %s",
                    config->identity->name, SCHEDULER_IDENTITY);
    self.etcd = etcd_new((const char *const *)config->etcd, config->etcd_identity, err);
    self.holder = self.etcd ? name_of_listener(config->listen, err) : NULL;
    self.hub = self.holder ? hub_start(&links, err) : NULL;
    return self.hub != NULL;
}
