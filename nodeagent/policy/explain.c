/* How a sandbox is isolated, read back from its domain, its cgroup and nftables. */
#include <math.h>

#include "common/base/defaults.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/egress/egress.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/firewall.h"
#include "nodeagent/sandboxes/handlers.h"

static const char *writable_paths[] = {
    "/ (the sandbox's own disk, over the template)",
    "/dev/shm (memory)",
    "/run (memory)",
    NULL,
};

static const char *hardened_paths[] = { HARDENED_FOLDERS, "/dev/shm (memory)", NULL };

struct rules {
    struct tap tap;
    GStrv lines;
};

static bool read_rules(void *arg, GError **err)
{
    struct rules *rules = arg;

    rules->lines = firewall_read_back(&rules->tap, err);
    return rules->lines != NULL;
}

/* A guest outlives its node's process, and so may have been started under another setting. */
static void set_accelerator(PbIsolation *isolation, bool kvm)
{
    const struct accelerator *now = sandboxes_accelerator();

    isolation->accelerator = accelerator_name(kvm);
    isolation->accelerator_reason =
        kvm == now->kvm ? now->reason : "the node had another setting when the guest started";
}

static bool read_back(vm *running, PbIsolation *isolation, GStrv *lines, GError **err)
{
    struct rules rules = { tap_of(vm_slot(running)) };
    struct vm_limits limits;

    if (!vm_read_limits(running, &limits, err) || !fiber_offload(read_rules, &rules, err))
        return false;
    set_accelerator(isolation, limits.kvm);
    isolation->host_uid = slot_uid(vm_slot(running));
    isolation->cpus = round(ceil(isolation->cpus) * limits.cpu_share * 1000) / 1000;
    isolation->host_memory_limit_mib = limits.host_memory_mib;
    isolation->network_rules = *lines = rules.lines;
    isolation->n_network_rules = g_strv_length(rules.lines);
    return true;
}

static GStrv list_writable(const PbSettings *settings)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    g_strv_builder_addv(paths, settings->hardened ? hardened_paths : writable_paths);
    for (size_t i = 0; i < settings->n_volumes; i++) {
        const PbVolumeMount *mount = settings->volumes[i];
        g_autofree char *path = g_strdup_printf(
            "%s (%svolume %s)", mount->path, mount->private_copy ? "a copy of " : "", mount->name);

        g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

PbIsolation *serve_explain_sandbox(sandbox *target, const PbExplainSandboxRequest *request,
                                   GError **err)
{
    const PbSettings *settings = target->placement->settings;
    PbIsolation isolation = PB_INIT(Isolation);
    g_auto(GStrv) rules = NULL;

    if (target->dozing ? !sandbox_lock(target, err) : !fiber_lock(&target->busy, err))
        return NULL;
    sandbox_rouse(target);
    isolation.node = node_name;
    set_accelerator(&isolation, sandboxes_accelerator()->kvm);
    isolation.cpus = settings->cpus;
    isolation.memory_mib = settings->memory_mib;
    isolation.disk_mib = settings->disk_mib;
    g_auto(GStrv) paths = isolation.writable_paths = list_writable(settings);
    isolation.n_writable_paths = g_strv_length(paths);
    g_autoptr(PbNetwork) network = isolation.network = egress_explain(target);
    g_autofree char *mode = isolation.network_mode =
        pb_enum_word(PB_TYPE(NetworkMode), network->mode);
    bool ok = !target->vm || read_back(target->vm, &isolation, &rules, err);
    fiber_unlock(&target->busy);
    return ok ? pb_copy(&isolation) : NULL;
}
