#include "nodeagent/guests/libvirt.h"

#include <libvirt/virterror.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"

#define LOGS_DIR LIBVIRT_DIR "/log/qemu"
#define RECORDS_DIR LIBVIRT_DIR "/run/qemu"
#define LOG_BYTES_MAX (1 << 20)
#define LOG_REVIEW_MS 5000
#define LOG_SUFFIX ".log"
#define FULL_DISK_RETRY_MS 1000

/* 8.2 is the first that can map the shared memory image without opening it for writing. */
#define QEMU_VERSION_MIN 8002000

static const char settings[] = "user = \"+%u\"\n"
                               "group = \"+%u\"\n"
                               "dynamic_ownership = 0\n"
                               "remember_owner = 0\n"
                               "security_driver = \"none\"\n"
                               "seccomp_sandbox = 1\n"
                               "stdio_handler = \"file\"\n"
                               "namespaces = []\n"
                               /* The default is no limit, which sudo may not allow. */
                               "max_core = 0\n"
                               /* On a hybrid host, libvirt fails without cpuacct. */
                               "cgroup_controllers = [\"cpu\", \"cpuacct\", \"memory\"]\n";

static virConnect *connection;
static unsigned long version;
static GHashTable *left_paused;

static void *dispatch_events(void *unused)
{
    while (virEventRunDefaultImpl() == 0)
        continue;
    g_error("libvirt's event loop failed: %s", virGetLastErrorMessage());
    return NULL;
}

static void ignore_error(void *unused, virError *error)
{
}

static bool resume(void *domain, GError **err)
{
    return virDomainResume(domain) == 0;
}

/* If the disk is still full the guest pauses again, and this repeats. */
static void resume_later(void *arg)
{
    g_autoptr(virDomain) domain = arg;

    log_warning("guest %s is paused because the node's disk is full; free some space",
                virDomainGetName(domain));
    fiber_sleep(FULL_DISK_RETRY_MS, NULL);
    if (!g_hash_table_contains(left_paused, virDomainGetName(domain)))
        fiber_offload(resume, domain, NULL);
}

void libvirt_leave_paused(const char *name, bool leave)
{
    if (leave)
        g_hash_table_add(left_paused, g_strdup(name));
    else
        g_hash_table_remove(left_paused, name);
}

static void start_resume_later(void *domain)
{
    fiber_go(resume_later, domain);
}

static void on_io_error(virConnect *unused, virDomain *domain, const char *path, const char *device,
                        int action, void *arg)
{
    if (action == VIR_DOMAIN_EVENT_IO_ERROR_PAUSE && virDomainRef(domain) == 0)
        loop_post(start_resume_later, domain);
}

static bool was_still_starting(const char *file)
{
    g_autofree char *path = g_build_filename(RECORDS_DIR, file, NULL);
    g_autofree char *status = NULL;

    return !g_file_get_contents(path, &status, NULL, NULL) || strstr(status, "async='start'") ||
           strstr(status, "reason='starting up'");
}

/*
 * libvirt is shown only guests that still run. It kills a recorded process that it cannot talk to,
 * and after a reboot that pid is anyone's; and a half-started domain blocks its callers for a
 * minute.
 */
static void drop_stale_records(void)
{
    g_auto(GStrv) files = folder_list(RECORDS_DIR);

    for (char **file = files; *file; file++) {
        g_autofree char *name = g_strndup(*file, strcspn(*file, "."));

        if (g_str_has_suffix(*file, ".xml") &&
            (slot_of_process(libvirt_pid(name)) == NO_SLOT || was_still_starting(*file)))
            remove_matching(RECORDS_DIR "/%s.*", name);
    }
}

pid_t libvirt_pid(const char *name)
{
    g_autofree char *path = g_strdup_printf(RECORDS_DIR "/%s.pid", name);
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? (pid_t)g_ascii_strtoll(text, NULL, 10)
                                                        : 0;
}

/* Root in a guest can make QEMU's devices complain without end. */
static void cap_logs(void *unused)
{
    while (fiber_sleep(LOG_REVIEW_MS, NULL)) {
        g_auto(GStrv) files = folder_list(LOGS_DIR);

        for (char **file = files; *file; file++) {
            g_autofree char *path = g_build_filename(LOGS_DIR, *file, NULL);
            struct stat info;

            if (stat(path, &info) == 0 && info.st_blocks * DEV_BSIZE > LOG_BYTES_MAX)
                (void)!truncate(path, 0);
        }
    }
}

static bool open_driver(void *unused, GError **err)
{
    g_autofree char *text = g_strdup_printf(settings, slots_spare_uid(), slots_spare_uid());

    if (!folder_make(LIBVIRT_DIR "/etc", 0700, err) || !folder_make(LOGS_DIR, 0700, err) ||
        !g_file_set_contents(LIBVIRT_DIR "/etc/qemu.conf", text, -1, err))
        return false;
    drop_stale_records();
    virSetErrorFunc(NULL, ignore_error);
    if (virEventRegisterDefaultImpl() < 0)
        return fail_libvirt(err, "start libvirt's event loop");
    g_thread_unref(g_thread_new("libvirt-events", dispatch_events, NULL));
    connection = virConnectOpen("qemu:///embed?root=" LIBVIRT_DIR);
    if (!connection || virConnectGetVersion(connection, &version) < 0 ||
        virConnectDomainEventRegisterAny(connection, NULL, VIR_DOMAIN_EVENT_ID_IO_ERROR,
                                         VIR_DOMAIN_EVENT_CALLBACK((void (*)(void))on_io_error),
                                         NULL, NULL) < 0)
        return fail_libvirt(err, "open libvirt's QEMU driver (`paddock doctor` checks it)");
    return version >= QEMU_VERSION_MIN || fail(err, CODE_FAILED_PRECONDITION,
                                               "QEMU %lu.%lu would let one guest write to memory "
                                               "that all share; install 8.2 or later",
                                               version / 1000000, version / 1000 % 1000);
}

bool libvirt_open(GError **err)
{
    /* It would warn at every start that our own QEMU arguments taint the domain. */
    g_setenv("LIBVIRT_DEBUG", "error", FALSE);
    /* Without /usr/sbin, libvirt does not spend 7 ms a guest on running tc for a tap's queue. */
    g_setenv("PATH", "/usr/bin", TRUE);
    /* Or systemd-machined would own each guest: slow to start, and killed early at shutdown. */
    g_setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/dev/null", TRUE);
    left_paused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    fiber_go(cap_logs, NULL);
    return fiber_offload(open_driver, NULL, err);
}

virConnect *libvirt_connection(void)
{
    return connection;
}

char *libvirt_qemu_series(void)
{
    return g_strdup_printf("%lu.%lu", version / 1000000, version / 1000 % 1000);
}

bool fail_libvirt(GError **err, const char *doing)
{
    const char *cause = virGetLastErrorMessage();

    return fail(err, strstr(cause, "No space") ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL, "%s: %s",
                doing, cause);
}

char *libvirt_monitor(virDomain *domain, const char *command, GError **err)
{
    g_autofree char *reply = NULL;

    if (virDomainQemuMonitorCommand(domain, command, &reply, 0) < 0)
        fail_libvirt(err, "talk to QEMU");
    else if (!g_str_has_prefix(reply, "{\"return\""))
        fail(err, strstr(reply, "No space") ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL,
             "QEMU refused %.60s: %.300s", command, reply);
    else
        return g_steal_pointer(&reply);
    return NULL;
}

bool libvirt_leave_trace(const char *name, GError **err)
{
    g_autofree char *log = g_strconcat(LOGS_DIR "/", name, LOG_SUFFIX, NULL);

    return mknod(log, S_IFREG | 0600, 0) == 0 || errno == EEXIST || fail_errno(err, "make %s", log);
}

void libvirt_sweep(const char *name, bool crashed)
{
    if (crashed) {
        remove_matching("/sys/fs/cgroup/{,*/}machine/qemu-embed-*-%s.libvirt-qemu", name);
        remove_matching(LIBVIRT_DIR "/{lib/qemu/domain-*-%s,run/qemu/channel/*-%s,run/qemu/%s.*}",
                        name, name, name);
    }
    /* Last, because it is what libvirt_traces goes by. */
    remove_matching(LOGS_DIR "/%s" LOG_SUFFIX, name);
}

GStrv libvirt_traces(void)
{
    GStrv names = folder_list(LOGS_DIR);

    for (char **name = names; *name; name++)
        g_strdelimit(*name, ".", '\0');
    return names;
}
