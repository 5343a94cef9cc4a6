/* What a machine needs in order to run guests. */
#include <sys/utsname.h>
#include <unistd.h>

#include "api/cli/client/home.h"
#include "api/cli/doctor/findings.h"
#include "api/cli/local/plan.h"
#include "api/cli/local/process.h"
#include "api/cli/views/describe.h"
#include "common/base/program.h"

#define LIBVIRT_DRIVER "/usr/lib/x86_64-linux-gnu/libvirt/connection-driver/libvirt_driver_qemu.so"

#define lacking(err, ...) (error_set(err, CODE_FAILED_PRECONDITION, __VA_ARGS__), NULL)

static const char *install_hint(const char *package)
{
    g_autofree char *of_a_checkout = program_path("../build.ninja");
    g_autofree char *release = g_get_os_info(G_OS_INFO_KEY_VERSION_CODENAME);
    bool backported = g_strcmp0(release, "bookworm") == 0 && !g_str_equal(package, "etcd-server");

    if (g_file_test(of_a_checkout, G_FILE_TEST_EXISTS))
        return "run `sudo deploy/quickstart`";
    return cell("run `sudo apt-get install --reinstall %s%s`",
                backported ? "-t bookworm-backports " : "", package);
}

static char *check_architecture(const struct site *site, GError **err)
{
    struct utsname host;

    uname(&host);
    if (!g_str_equal(host.machine, "x86_64"))
        return lacking(err, "this is %s; guests need an x86-64 host", host.machine);
    return g_strdup(host.machine);
}

/* The word that follows `label` in what the program prints for --version. */
static char *version_of(const char *program, const char *label, const char *package, GError **err)
{
    char *argv[] = { (char *)program, "--version", NULL };
    char *env[] = { "PATH=" SYSTEM_PATH, NULL };
    g_autofree char *output = NULL;

    g_spawn_sync(NULL, argv, env, G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                 NULL, &output, NULL, NULL, NULL);
    const char *version = output ? strstr(output, label) : NULL;
    if (!version)
        return lacking(err, "%s is not installed; %s", program, install_hint(package));
    version += strlen(label);
    return g_strndup(version, strcspn(version, " \n"));
}

static char *check_qemu(const struct site *site, GError **err)
{
    g_autofree char *version = version_of("qemu-system-x86_64", "version ", "qemu-system-x86", err);

    if (version && strverscmp(version, "8.2") < 0)
        return lacking(err, "%s cannot share memory safely, as 8.2 and later do; %s", version,
                       install_hint("qemu-system-x86"));
    return g_steal_pointer(&version);
}

static char *check_libvirt(const struct site *site, GError **err)
{
    if (!g_file_test(LIBVIRT_DRIVER, G_FILE_TEST_EXISTS))
        return lacking(err, "its QEMU driver is not installed; %s",
                       install_hint("libvirt-daemon-driver-qemu"));
    return g_strdup("its QEMU driver is installed");
}

static char *check_etcd_server(const struct site *site, GError **err)
{
    return version_of("etcd", "Version: ", "etcd-server", err);
}

static char *check_tun(const struct site *site, GError **err)
{
    if (!g_file_test("/dev/net/tun", G_FILE_TEST_EXISTS))
        return lacking(err, "/dev/net/tun is missing; run `sudo modprobe tun`");
    return g_strdup("/dev/net/tun");
}

/* Under cgroup v2 a controller is listed; under v1 it has a folder. */
static bool has_controller(const char *name)
{
    g_autofree char *folder = g_build_filename("/sys/fs/cgroup", name, "tasks", NULL);
    g_autofree char *listed = NULL;

    if (!g_file_get_contents("/sys/fs/cgroup/cgroup.controllers", &listed, NULL, NULL))
        return g_file_test(folder, G_FILE_TEST_EXISTS);
    g_auto(GStrv) names = g_strsplit_set(listed, " \n", -1);
    return g_strv_contains((const char *const *)names, name);
}

static char *check_cgroups(const struct site *site, GError **err)
{
    static const char *const needed[] = { "cpu", "memory", NULL };

    for (const char *const *name = needed; *name; name++)
        if (!has_controller(*name))
            return lacking(err,
                           "/sys/fs/cgroup has no %s controller; enable it in the kernel, or "
                           "delegate it to this container",
                           *name);
    return g_strdup("cpu and memory");
}

/* What would start a node here. */
static const char *start_hint(const struct site *site)
{
    return site->in_fleet ? "`sudo systemctl restart paddock-node`" : home_up_hint();
}

static bool needs_kvm(const struct site *site)
{
    return g_ascii_strcasecmp(site->accelerator, "kvm") == 0;
}

static char *check_kvm(const struct site *site, GError **err)
{
    const plan wanted = { .accelerator = (char *)site->accelerator,
                          .images = (char *)site->images };
    g_autofree char *reason = plan_emulation_reason(&wanted);

    if (needs_kvm(site) && !g_file_test("/dev/kvm", G_FILE_TEST_EXISTS))
        return lacking(err,
                       "/dev/kvm is missing; turn on virtualization in the firmware, or nested "
                       "virtualization for this machine, and load kvm_intel or kvm_amd");
    if (needs_kvm(site) && reason)
        return lacking(err, "%s; use a host with working KVM, and run %s", reason,
                       start_hint(site));
    if (reason)
        return lacking(err,
                       "guests are emulated (%s); " EMULATION_WARNING
                       "; use a host with working KVM for untrusted code",
                       reason);
    if (!plan_kvm_was_tried(&wanted))
        return lacking(err, "no guest has tried it yet; run %s", start_hint(site));
    return g_strdup("a guest booted with it");
}

static char *check_nftables(const struct site *site, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (geteuid() != 0)
        return lacking(err, "only root can check it; run this with sudo");
    if (home_program_run("paddock-node", "--check-firewall", NULL, &error))
        return g_strdup("the kernel takes the firewall's rules");
    if (error_code(error) == CODE_NOT_FOUND)
        return lacking(err, "%s; %s", error->message, install_hint("paddock-node"));
    return lacking(
        err,
        "%s; the kernel needs nf_tables, with nft_tproxy, nft_log and nft_reject_inet; if it "
        "has just been upgraded, reboot",
        error->message);
}

static char *check_template(const struct site *site, GError **err)
{
    g_autofree char *path = g_build_filename(site->images, "templates", "base", NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return lacking(err, "base is not built in %s; run %s", site->images, start_hint(site));
    return g_strdup_printf("base, in %s", site->images);
}

static void note(struct findings *all, const char *name, const struct site *site,
                 char *(*check)(const struct site *site, GError **err), bool is_needed)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *good = check(site, &error);

    if (!error)
        found(all, name, VERDICT_OK, "%s", good);
    else
        found(all, name, is_needed ? VERDICT_FAILED : VERDICT_WARNING, "%s", error->message);
}

void check_guest_host(struct findings *all, const struct site *site)
{
    note(all, "architecture", site, check_architecture, true);
    note(all, "qemu", site, check_qemu, true);
    note(all, "libvirt", site, check_libvirt, true);
    note(all, "tun", site, check_tun, true);
    note(all, "nftables", site, check_nftables, geteuid() == 0);
    note(all, "cgroups", site, check_cgroups, true);
    note(all, "kvm", site, check_kvm, needs_kvm(site));
    note(all, "template", site, check_template, true);
}

void check_etcd(struct findings *all)
{
    note(all, "etcd-server", NULL, check_etcd_server, true);
}
