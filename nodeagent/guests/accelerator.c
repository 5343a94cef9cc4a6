#include "nodeagent/guests/accelerator.h"

#include <sys/stat.h>

#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/guest.h"

#define ANSWER_FILE IMAGES_DIR "/kvm-probe"
#define GROUP "probe"
#define PROBE_MEMORY_MIB 256
#define PROBE_DISK_MIB 64

/* Real KVM takes under a second. A node that has no other way waits longer before it gives up. */
#define QUICK_PROBE_MS 6000
#define FINAL_PROBE_MS 60000

static bool chose_kvm;

bool accelerator_is_kvm(void)
{
    return chose_kvm;
}

char *accelerator_fingerprint(bool kvm)
{
    g_autofree char *boot = NULL;
    struct stat qemu = { 0 };

    stat(QEMU_PROGRAM, &qemu);
    if (kvm)
        g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    return g_strdup_printf("%jd-%jd-%s", (intmax_t)qemu.st_size, (intmax_t)qemu.st_mtime,
                           boot ? g_strchomp(boot) : "");
}

static bool boot_under_kvm(const struct template *template, int64_t patience_ms, GError **err)
{
    struct vm_shape shape = { template, .kvm = true, .vcpus = 1, .memory_mib = PROBE_MEMORY_MIB };
    g_auto(guest) probe = { 0 };

    if (!g_file_test("/dev/kvm", G_FILE_TEST_EXISTS))
        return fail(err, CODE_FAILED_PRECONDITION, "this host has no /dev/kvm");
    if (!(probe.disk = disk_format(PROBE_DISK_MIB, err)) ||
        !(probe.vm = vm_start(&shape, VM_BOOTED, NULL, probe.disk, err)))
        return false;
    g_auto(fiber_scope) limit = fiber_limit(patience_ms);
    return guest_rehearse(probe.vm, template, PROBE_DISK_MIB, "true", NULL) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "/dev/kvm exists, but a test guest did not answer within %d s",
                (int)(patience_ms / 1000));
}

static bool recall(const char *host, struct accelerator *out)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_load_from_file(file, ANSWER_FILE, G_KEY_FILE_NONE, NULL);
    g_autofree char *probed = g_key_file_get_string(file, GROUP, "host", NULL);
    out->kvm = g_key_file_get_boolean(file, GROUP, "works", NULL);
    out->reason = g_key_file_get_string(file, GROUP, "reason", NULL);
    return g_strcmp0(probed, host) == 0 && out->reason;
}

static bool probe(const char *host, const struct template *template, int64_t patience_ms,
                  struct accelerator *out, GError **err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) why = NULL;

    out->kvm = boot_under_kvm(template, patience_ms, &why);
    /* A full disk says nothing about KVM. */
    if (error_code(why) == CODE_RESOURCE_EXHAUSTED)
        return fail_with(err, why);
    g_free(out->reason);
    out->reason = g_strdup(why ? why->message : "a test guest booted and answered under KVM");
    /* Nor does a fault in starting the guest, so that answer is not for reuse. */
    g_key_file_set_string(file, GROUP, "host", error_code(why) == CODE_INTERNAL ? "" : host);
    g_key_file_set_boolean(file, GROUP, "works", out->kvm);
    g_key_file_set_string(file, GROUP, "reason", out->reason);
    return g_key_file_save_to_file(file, ANSWER_FILE, err);
}

bool accelerator_choose(enum accelerator_wish wish, const struct template *template,
                        struct accelerator *out, GError **err)
{
    g_autofree char *host = accelerator_fingerprint(true);

    if (wish == WISH_EMULATION) {
        *out = (struct accelerator){ .reason = g_strdup("the node is set to emulate") };
        return true;
    }
    bool known = recall(host, out) && (out->kvm || wish == WISH_AUTO);
    if (!known &&
        !probe(host, template, wish == WISH_AUTO ? QUICK_PROBE_MS : FINAL_PROBE_MS, out, err))
        return false;
    chose_kvm = out->kvm;
    return out->kvm || wish == WISH_AUTO ||
           fail(err, CODE_FAILED_PRECONDITION,
                "KVM does not work: %s. Turn on virtualization for this host, or use one that has "
                "it",
                out->reason);
}
