#include "api/cli/local/host.h"

#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "api/cli/describe.h"
#include "api/cli/local/home.h"
#include "api/cli/local/process.h"

#define INSTALL "run `sudo deploy/quickstart`"
#define LIBVIRT_DRIVER "/usr/lib/x86_64-linux-gnu/libvirt/connection-driver/libvirt_driver_qemu.so"
#define DISK_MIN_MIB 2048

#define lacking(err, ...) (error_set(err, CODE_FAILED_PRECONDITION, __VA_ARGS__), NULL)

static char *check_architecture(const plan *wanted, GError **err)
{
    struct utsname host;

    uname(&host);
    if (!g_str_equal(host.machine, "x86_64"))
        return lacking(err, "this is %s; guests need an x86-64 host", host.machine);
    return g_strdup(host.machine);
}

/* The word that follows `label` in what the program prints for --version. */
static char *version_of(const char *program, const char *label, GError **err)
{
    char *argv[] = { (char *)program, "--version", NULL };
    char *env[] = { "PATH=" SYSTEM_PATH, NULL };
    g_autofree char *output = NULL;

    g_spawn_sync(NULL, argv, env, G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                 NULL, &output, NULL, NULL, NULL);
    const char *version = output ? strstr(output, label) : NULL;
    if (!version)
        return lacking(err, "%s is not installed; " INSTALL, program);
    version += strlen(label);
    return g_strndup(version, strcspn(version, " \n"));
}

static char *check_qemu(const plan *wanted, GError **err)
{
    g_autofree char *version = version_of("qemu-system-x86_64", "version ", err);

    if (version && strverscmp(version, "8.2") < 0)
        return lacking(err, "%s cannot share memory safely, as 8.2 and later do; " INSTALL,
                       version);
    return g_steal_pointer(&version);
}

static char *check_libvirt(const plan *wanted, GError **err)
{
    if (!g_file_test(LIBVIRT_DRIVER, G_FILE_TEST_EXISTS))
        return lacking(err, "its QEMU driver is not installed; " INSTALL);
    return g_strdup("its QEMU driver is installed");
}

static char *check_etcd(const plan *wanted, GError **err)
{
    return version_of("etcd", "Version: ", err);
}

static char *check_tun(const plan *wanted, GError **err)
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

static char *check_cgroups(const plan *wanted, GError **err)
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

static char *check_kvm(const plan *wanted, GError **err)
{
    g_autofree char *reason = plan_emulation_reason(wanted);

    if (reason)
        return lacking(err,
                       "guests are emulated (%s); " EMULATION_WARNING
                       "; use a host with working KVM for untrusted code",
                       reason);
    if (!plan_kvm_was_tried(wanted))
        return lacking(err, "no guest has tried it yet; run %s", home_up_hint());
    return g_strdup("a guest booted with it");
}

static char *check_disk(const plan *wanted, GError **err)
{
    g_autofree char *folder = g_strdup(home_folder());
    struct statvfs disk = { 0 };

    /* The home may not exist yet. */
    while (statvfs(folder, &disk) < 0 && !g_str_equal(folder, "/")) {
        g_autofree char *inner = folder;

        folder = g_path_get_dirname(inner);
    }
    uint64_t free_mib = (uint64_t)disk.f_bavail * disk.f_frsize >> 20;
    const char *size = describe_size(free_mib < DISK_MIN_MIB ? free_mib : free_mib & ~1023UL);
    if (free_mib < DISK_MIN_MIB)
        return lacking(err, "only %s is free in %s; free some, or set another PADDOCK_HOME", size,
                       folder);
    return g_strdup_printf("%s free in %s", size, folder);
}

static char *check_template(const plan *wanted, GError **err)
{
    g_autofree char *path = g_build_filename(wanted->images, "templates", "base", NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return lacking(err, "base is not built in %s; run %s", wanted->images, home_up_hint());
    return g_strdup_printf("base, in %s", wanted->images);
}

const struct host_check host_checks[] = {
    { "architecture", check_architecture },
    { "qemu", check_qemu },
    { "libvirt", check_libvirt },
    { "etcd-server", check_etcd },
    { "tun", check_tun },
    { "cgroups", check_cgroups },
    { "kvm", check_kvm, .advisory = true },
    { "disk", check_disk },
    { "template", check_template },
    { 0 },
};
