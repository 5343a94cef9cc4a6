/* paddock-node: runs the guests of one machine. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/audit/audit.h"
#include "common/base/defaults.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"
#include "nodeagent/cluster/join.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/companions/reach.h"
#include "nodeagent/egress/decisions.h"
#include "nodeagent/guests/machine.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/guests/setup.h"
#include "nodeagent/host/heap.h"
#include "nodeagent/lifecycle/doze.h"
#include "nodeagent/lifecycle/idle.h"
#include "nodeagent/lifecycle/lifecycle.h"
#include "nodeagent/lifecycle/restart.h"
#include "nodeagent/network/gateway.h"
#include "nodeagent/processes/detached.h"
#include "nodeagent/processes/journal.h"
#include "nodeagent/processes/remnants.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/fairness.h"
#include "nodeagent/sandboxes/gauges.h"
#include "nodeagent/sandboxes/meter.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/sandbox.h"
#include "nodeagent/service/auditing.h"
#include "nodeagent/service/checks.h"
#include "nodeagent/service/registration.h"
#include "nodeagent/service/service.h"
#include "nodeagent/service/sweeping.h"
#include "nodeagent/storage/catalog.h"
#include "nodeagent/templates/offer.h"
#include "nodeagent/vault/vault.h"
#include "nodeagent/volumes/save.h"

#define UNSET UINT64_MAX
#define DEFAULT_POOL_MAX 16

static struct {
    char *listen;
    char *advertise;
    char *identity;
    char **schedulers;
    char *state;
    char *images;
    char *accelerator;
    char *cpu_model;
    char **labels;
    struct capacity_config capacity;
    uint64_t pool_min;
    uint64_t pool_max;
    uint64_t doze_seconds;
    uint64_t process_hours;
    struct templates_config templates;
    struct vault_config vault;
    uint64_t store_grace_seconds;
} config = {
    .accelerator = "kvm",
    .capacity = { .overcommit = 1, .disk_reserve_mib = 1024 },
    .pool_min = 2,
    .pool_max = UNSET,
    .doze_seconds = 60,
    .process_hours = 168,
    .templates = { .cache_mib = 20480, .image_max_mib = 32768 },
    .vault = { .limit_mib = 20480,
               .recent_seconds = VAULT_RECENT_SECONDS,
               .headroom_mib = DEFAULT_DISK_MIB },
    .store_grace_seconds = 3600,
};

static const struct setting settings[] = {
    { "listen", SETTING_TEXT, &config.listen, true },
    { "advertise", SETTING_TEXT, &config.advertise },
    { "identity", SETTING_TEXT, &config.identity, true },
    { "schedulers", SETTING_LIST, &config.schedulers, true },
    { "state", SETTING_TEXT, &config.state, true },
    { "images", SETTING_TEXT, &config.images, true },
    { "accelerator", SETTING_TEXT, &config.accelerator },
    { "cpu_model", SETTING_TEXT, &config.cpu_model },
    { "labels", SETTING_LIST, &config.labels },
    { "overcommit", SETTING_NUMBER, &config.capacity.overcommit },
    { "memory_mib", SETTING_COUNT, &config.capacity.memory_mib },
    { "cpus", SETTING_NUMBER, &config.capacity.cpus },
    { "disk_reserve_mib", SETTING_COUNT, &config.capacity.disk_reserve_mib },
    { "pool_min", SETTING_COUNT, &config.pool_min },
    { "pool_max", SETTING_COUNT, &config.pool_max },
    { "doze_seconds", SETTING_COUNT, &config.doze_seconds },
    { "process_hours", SETTING_COUNT, &config.process_hours },
    { "template_cache_mib", SETTING_COUNT, &config.templates.cache_mib },
    { "saved_cache_mib", SETTING_COUNT, &config.vault.limit_mib },
    { "store_grace_seconds", SETTING_COUNT, &config.store_grace_seconds },
    { "image_max_mib", SETTING_COUNT, &config.templates.image_max_mib },
    { 0 },
};

static gboolean shutting_down;
static char *next_qemu;

static G_NORETURN void conclude(bool ok, const GError *error)
{
    if (!ok)
        (void)fprintf(stderr, "%s\n", error->message);
    exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

static gboolean check_firewall(const char *option, const char *value, void *data, GError **err)
{
    bool ok = firewall_try(err);

    conclude(ok, *err);
}

static const GOptionEntry options[] = {
    { "shutdown", 0, 0, G_OPTION_ARG_NONE, &shutting_down,
      "Pause the sandboxes that the node left running, and exit", NULL },
    { "stranded", 0, 0, G_OPTION_ARG_FILENAME, &next_qemu,
      "List the sandboxes here whose memory that QEMU could not load, and exit", "VERSION" },
    { "check-firewall", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, check_firewall,
      "See whether the kernel takes the firewall's rules, and exit", NULL },
    { 0 },
};

static bool prepare(GError **err)
{
    if (next_qemu) {
        bool ok = stranded_print(config.state, config.images, next_qemu, err);

        conclude(ok, *err);
    }
    templates_locate();
    return setup_host(config.state, config.images, err);
}

static bool read_wish(enum accelerator_wish *wish, GError **err)
{
    static const char *const words[] = {
        [WISH_KVM] = "kvm", [WISH_AUTO] = "auto", [WISH_EMULATION] = "emulation"
    };

    for (*wish = 0;
         *wish < G_N_ELEMENTS(words) && g_ascii_strcasecmp(config.accelerator, words[*wish]) != 0;)
        (*wish)++;
    if (*wish == G_N_ELEMENTS(words))
        return fail(err, CODE_INVALID_ARGUMENT, "accelerator: \"%s\" is not kvm, auto or emulation",
                    config.accelerator);
    if (*wish == WISH_AUTO && config.advertise)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "emulation is not a security boundary, so a node that other machines reach "
                    "never falls back to it; set accelerator = kvm, or leave out advertise");
    return *wish == WISH_KVM || g_str_has_prefix(config.listen, "127.") ||
           fail(err, CODE_INVALID_ARGUMENT,
                "emulation is not a security boundary, so a node that may use it listens only on "
                "127.0.0.1; set accelerator = kvm");
}

/* A node that may emulate is no fleet's, and its guests go to no other machine. */
static bool choose_cpu(enum accelerator_wish wish, GError **err)
{
    return machine_choose_cpu(
        config.cpu_model ?: (wish == WISH_KVM ? CPU_MODEL_BASELINE : CPU_MODEL_HOST), err);
}

static bool check_addresses(GError **err)
{
    return address_check("listen", config.listen, err) &&
           (!config.advertise || address_check("advertise", config.advertise, err));
}

static bool serve(GError **err)
{
    static struct accelerator accelerator;
    enum accelerator_wish wish;
    identity *own = read_wish(&wish, err) && choose_cpu(wish, err) && check_addresses(err)
                        ? identity_load(config.identity, err)
                        : NULL;
    const struct template *template = own ? templates_open(err) : NULL;

    companions_attend_gateway();
    if (!template || !auditing_start(own, err) ||
        !registration_set_labels((const char *const *)config.labels, err) ||
        !sandboxes_recover(err) || !gateway_start(decisions_note, err) ||
        !accelerator_choose(wish, template, &accelerator, err))
        return false;
    log_info("guests run under %s: %s", accelerator.kvm ? "KVM" : "emulation", accelerator.reason);
    /* Inherited by QEMU, whose code cache would otherwise grow 2 MiB at a time. */
    if (!accelerator.kvm)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    sandboxes_use(&accelerator);
    capacity_start(&config.capacity);
    if (!templates_keep(&config.templates, config.capacity.disk_reserve_mib, err))
        return false;
    if (!journal_start(config.process_hours, err) || !processes_recover(err))
        return false;
    doze_after(config.doze_seconds);
    heap_start_trimming();
    idle_start();
    volumes_start();
    gauges_start();
    meters_start();
    if (config.pool_max == UNSET)
        config.pool_max = MAX(config.pool_min, DEFAULT_POOL_MAX);
    pools_start(&(struct pool_config){ config.pool_max, report_pool });
    if (!service_start(config.listen, config.advertise, (const char *const *)config.schedulers, own,
                       err))
        return false;
    remnants_start();
    if (!templates_follow(config.pool_min, registration_send, err))
        return false;
    daemon_ready();
    daemon_wait();
    journal_sync(NULL);
    audit_flush();
    /* Without libvirt's exit handlers, which its threads may be racing. A stop is like a crash. */
    _exit(EXIT_SUCCESS);
}

static bool shut_down(GError **err)
{
    g_autoptr(identity) own = identity_load(config.identity, NULL);

    /* Guests are stopped even if that cannot be recorded. The entries ship at the next start. */
    if (own)
        auditing_start(own, NULL);
    catalog_open_bare();
    if (!sandboxes_recover(err))
        return false;
    sandboxes_stop_all();
    audit_stop();
    setup_undo();
    _exit(EXIT_SUCCESS);
}

static bool run(GError **err)
{
    sandboxes_live_by(&node_lifecycle);
    fairness_start();
    config.vault.disk_reserve_mib = config.capacity.disk_reserve_mib;
    sweeping_start(MIN(config.store_grace_seconds, UINT32_MAX));
    if (!vault_open(&config.vault, err))
        return false;
    return shutting_down ? shut_down(err) : serve(err);
}

int main(int argc, char **argv)
{
    static const struct daemon node = {
        .group = "node",
        .summary = "Runs the guests of one machine. They outlive it, and it finds them again.\n"
                   "To enrol a machine, see `paddock-node --join TOKEN --help`.",
        .settings = settings,
        .options = options,
        .prepare = prepare,
        .run = run,
        .is_ready = scheduler_is_linked,
    };

    heap_bound();
    join_if_asked(argv);
    return daemon_main(&node, argc, argv);
}
