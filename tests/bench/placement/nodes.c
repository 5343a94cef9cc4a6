/*
 * bench-nodes: simulated nodes. Each has a key, a certificate and an uplink of its own, as a real
 * one does, and remembers what it accepts so as to register with it again. It runs no guests.
 */
#include <sched.h>
#include <stdio.h>

#include "common/base/defaults.h"
#include "common/base/random.h"
#include "common/daemon/daemon.h"
#include "common/link/uplink.h"
#include "common/loop/fiber.h"

/* Of the default size. */
#define SANDBOXES_A_NODE 128
/* As in a fleet that is powered on rack by rack. */
#define STARTING_MAX 10
#define DIGEST "5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef"

struct node {
    struct uplink_config config;
    struct uplink *link;
    char *store_id, *address;
    GHashTable *held; /* PbHeld by id */
    bool registered;
};

static struct {
    char *authority;
    char **schedulers;
    uint64_t first, count;
} config;

static const struct setting settings[] = {
    { "authority", SETTING_TEXT, &config.authority, true },
    { "schedulers", SETTING_LIST, &config.schedulers, true },
    { "first", SETTING_COUNT, &config.first, true },
    { "count", SETTING_COUNT, &config.count, true },
    { 0 },
};

static uint64_t starting;
static struct waitq started;

static PbCapacity capacity(void)
{
    PbCapacity all = PB_INIT(Capacity);

    all.sandboxes = SANDBOXES_A_NODE;
    all.cpu_millis = all.max_cpu_millis = SANDBOXES_A_NODE * DEFAULT_CPUS * 1000;
    all.memory_mib = all.max_memory_mib = SANDBOXES_A_NODE * DEFAULT_MEMORY_MIB;
    all.max_disk_mib = DEFAULT_DISK_MIB;
    return all;
}

static bool on_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    struct node *self = arg;
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    PbRegisterRequest request = PB_INIT(RegisterRequest);
    PbTemplateInfo template = PB_INIT(TemplateInfo);
    PbCapacity offered = capacity();
    GHashTableIter each;

    g_hash_table_iter_init(&each, self->held);
    for (void *one; g_hash_table_iter_next(&each, NULL, &one);)
        g_ptr_array_add(held, one);
    template.name = DEFAULT_TEMPLATE;
    template.digest = DIGEST;
    request.store_id = self->store_id;
    request.address = self->address;
    request.capacity = &offered;
    request.n_templates = 1;
    request.templates = (PbTemplateInfo *[]){ &template };
    request.n_held = held->len;
    request.held = (PbHeld **)held->pdata;
    request.accelerator = "simulated";
    request.version = PADDOCK_VERSION;
    g_autoptr(PbNothing) reply =
        uplink_call_pb(self->link, METHOD_REGISTER_NODE, NULL, &request, err);
    if (reply && !self->registered) {
        self->registered = true;
        starting--;
        waitq_wake(&started);
    }
    return reply != NULL;
}

static bool accept_placement(struct node *self, GBytes *request, GError **err)
{
    g_autoptr(PbPlacement) placement = pb_unpack(PB_TYPE(Placement), request, err);
    PbHeld held = PB_INIT(Held);

    if (!placement)
        return false;
    held.id = placement->id;
    held.epoch = placement->epoch;
    held.state = PB_SANDBOX_STATE_RUNNING;
    held.idle_timeout_seconds = placement->idle_timeout_seconds;
    PbHeld *kept = pb_copy(&held);
    g_hash_table_replace(self->held, kept->id, kept);
    return true;
}

static bool remove_placement(struct node *self, GBytes *request, GError **err)
{
    g_autoptr(PbRemoveRequest) removal = pb_unpack(PB_TYPE(RemoveRequest), request, err);

    if (removal)
        g_hash_table_remove(self->held, removal->id);
    return removal != NULL;
}

/* The other methods are about idle timers, and it has none. */
static GBytes *serve(const struct method *method, GBytes *request, void *self, GError **err)
{
    if ((method->id == METHOD_PLACE && !accept_placement(self, request, err)) ||
        (method->id == METHOD_REMOVE && !remove_placement(self, request, err)))
        return NULL;
    return pb_pack(&(PbNothing)PB_INIT(Nothing));
}

static bool start_node(struct node *self, size_t number, const identity *authority, GError **err)
{
    g_autofree char *name = g_strdup_printf("sim%zu" NODE_IDENTITY_SUFFIX, number);
    identity *own = identity_issue(authority, name, NULL, err);

    *self = (struct node){
        .config = { (const char *const *)config.schedulers, own, on_linked, .serve = serve,
                    .arg = self },
        .store_id = random_id("", 8),
        .address = g_strdup_printf("sim%zu.invalid:7447", number),
        .held = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pb_free),
    };
    starting++;
    return own && (self->link = uplink_start(&self->config, err));
}

static void await_starting(uint64_t most)
{
    while (starting > most)
        waitq_wait(&started, NULL);
}

/* On SIGTERM it prints how many sandboxes its nodes hold. */
static bool run(GError **err)
{
    static struct node *nodes;
    g_autoptr(identity) authority = identity_load(config.authority, err);
    size_t held = 0;

    nodes = g_new(struct node, config.count);
    for (size_t i = 0; i < config.count; i++) {
        if (!authority || !start_node(&nodes[i], config.first + i, authority, err))
            return false;
        await_starting(STARTING_MAX);
    }
    await_starting(0);
    daemon_ready();
    daemon_wait();
    for (size_t i = 0; i < config.count; i++)
        held += g_hash_table_size(nodes[i].held);
    printf("holding %zu sandboxes\n", held);
    return true;
}

/* Real nodes are on other machines, so waking these should not preempt what is being measured. */
static bool prepare(GError **err)
{
    return sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0 ||
           fail_errno(err, "run as a batch job");
}

int main(int argc, char **argv)
{
    static const struct daemon nodes = {
        .group = "nodes",
        .summary = "Simulates nodes that accept every placement.",
        .settings = settings,
        .prepare = prepare,
        .run = run,
    };

    return daemon_main(&nodes, argc, argv);
}
