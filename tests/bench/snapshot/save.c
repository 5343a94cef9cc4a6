/*
 * The peer: a sandbox's own guest, with libvirt's virDomainSave and virDomainRestore. For each line
 * of its input, "save" or "kill", it prints the milliseconds of that, and of a restore of the last
 * save up to a command's result.
 * Usage: bench-save STATE IMAGES GUEST_ARCHIVE ACCELERATOR plain|tuned
 *
 * "plain" restores without the capability that Paddock takes from libvirt to make its starts quick.
 */
#include <stdio.h>

#include "common/base/defaults.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/guest.h"
#include "nodeagent/guests/setup.h"
#include "nodeagent/guests/vm_private.h"
#include "nodeagent/network/namespace.h"

#define SAVE_FILE STATE_DIR "/saved"

static bool plain;
static char order[8];

static bool save(void *arg, GError **err)
{
    vm *target = arg;
    /* A restore would take the limit for leave to lock that much memory. */
    virTypedParameter none = { VIR_DOMAIN_MEMORY_HARD_LIMIT, VIR_TYPED_PARAM_ULLONG,
                               .value.ul = VIR_DOMAIN_MEMORY_PARAM_UNLIMITED };

    return (virDomainSetMemoryParameters(target->domain, &none, 1, VIR_DOMAIN_AFFECT_LIVE) == 0 &&
            virDomainSave(target->domain, SAVE_FILE) == 0) ||
           fail_libvirt(err, "save");
}

static bool restore(void *arg, GError **err)
{
    vm *target = arg;
    g_autofree char *xml =
        plain ? virDomainSaveImageGetXMLDesc(libvirt_connection(), SAVE_FILE, 0) : NULL;
    g_autoptr(GString) changed = g_string_new(xml);

    g_string_replace(changed, "<qemu:del capability='cpu-unavailable-features'/>", "", 1);
    if (virDomainRestoreFlags(libvirt_connection(), SAVE_FILE, xml ? changed->str : NULL, 0) < 0)
        return fail_libvirt(err, "restore");
    virDomainFree(target->domain);
    target->domain = virDomainLookupByName(libvirt_connection(), target->name);
    return true;
}

/* In Paddock's way, which is quicker than libvirt's. */
static bool kill_guest(vm *target, GError **err)
{
    vm_kill(target);
    return io_wait(target->process, UV_READABLE, err) &&
           namespace_offload(vm_forget_domain, target, err);
}

static bool take_turn(vm *target, GError **err)
{
    int64_t began = now_ms();

    if (g_str_equal(order, "kill\n") ? !kill_guest(target, err) : !fiber_offload(save, target, err))
        return false;
    int64_t saved = now_ms();
    g_clear_pointer(&target->channel, channel_free);
    g_clear_pointer(&target->process, io_close);
    if (!namespace_offload(restore, target, err) || !vm_connect(target, false, err) ||
        !guest_run(target, "true", err))
        return false;
    printf("%jd %jd\n", (intmax_t)(saved - began), (intmax_t)(now_ms() - saved));
    return fflush(stdout) == 0;
}

static bool read_line(void *unused, GError **err)
{
    return fgets(order, sizeof order, stdin) != NULL;
}

static bool measure(char **argv, GError **err)
{
    g_autoptr(GHashTable) none = catalog_open(argv[3], err) ? vms_recover(err) : NULL;
    g_autoptr(GHashTable) names = catalog_names();
    g_auto(guest) peer = { 0 };

    if (!none || !disks_recover(NULL, NULL, err))
        return false;
    struct vm_shape shape = { catalog_find(g_hash_table_lookup(names, DEFAULT_TEMPLATE), err),
                              g_str_equal(argv[4], "kvm"), DEFAULT_CPUS, DEFAULT_MEMORY_MIB };
    bool ok = shape.template && (peer.disk = disk_format(DEFAULT_DISK_MIB, err)) &&
              (peer.vm = vm_start(&shape, VM_BOOTED, NULL, peer.disk, err)) &&
              guest_rehearse(peer.vm, shape.template, DEFAULT_DISK_MIB, shape.template->warm, err);
    while (ok && fiber_offload(read_line, NULL, NULL))
        ok = take_turn(peer.vm, err);
    return ok;
}

static int run(void *argv)
{
    g_autoptr(GError) error = NULL;
    bool ok = measure(argv, &error);

    if (error)
        g_printerr("bench-save: %s\n", error->message);
    setup_undo();
    /* libvirt's threads are still running. */
    _exit(!ok);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    plain = g_str_equal(argv[argc - 1], "plain");
    if (argc == 6 && setup_host(argv[1], argv[2], &error))
        return fiber_main(run, argv);
    g_printerr("bench-save: %s\n", error ? error->message : "it takes five arguments");
    return EXIT_FAILURE;
}
