#include "common/daemon/daemon.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "common/daemon/monitor.h"
#include "common/store/store.h"

static const struct daemon *running;
static char *metrics_listen;
static char *store = DEFAULT_STORE;

static struct {
    uv_signal_t term;
    uv_signal_t interrupt;
    bool asked;
    struct waitq waiters;
} stop;

static void on_stop_signal(uv_signal_t *handle, int number)
{
    stop.asked = true;
    waitq_wake(&stop.waiters);
}

void daemon_wait(void)
{
    /* Until now these end the process at once: every program may be killed at any step. */
    uv_signal_init(loop_get(), &stop.term);
    uv_signal_start(&stop.term, on_stop_signal, SIGTERM);
    uv_signal_init(loop_get(), &stop.interrupt);
    uv_signal_start(&stop.interrupt, on_stop_signal, SIGINT);
    while (!stop.asked)
        waitq_wait(&stop.waiters, NULL);
    log_info("stopping");
}

static bool is_ready(GError **err)
{
    return !running || !running->is_ready || running->is_ready(err);
}

void daemon_ready(void)
{
    static const char ready[] = "READY=1";
    static bool said;
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un to = { .sun_family = AF_UNIX };

    if (said)
        return;
    said = true;
    monitor_set_readiness(is_ready);
    log_info("ready");
    if (!path || strlen(path) >= sizeof to.sun_path)
        return;
    g_strlcpy(to.sun_path, path, sizeof to.sun_path);
    if (*path == '@')
        to.sun_path[0] = '\0';
    scoped_fd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, ready, strlen(ready), MSG_DONTWAIT, (struct sockaddr *)&to,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

bool daemon_become(const char *user, GError **err)
{
    if (!user)
        return true;
    const struct passwd *account = getpwnam(user);
    if (!account)
        return fail(err, CODE_NOT_FOUND, "there is no user \"%s\" to run as", user);
    store_entrust(account->pw_uid, account->pw_gid);
    if (setgroups(0, NULL) < 0 || setgid(account->pw_gid) < 0 || setuid(account->pw_uid) < 0)
        return fail_errno(err, "become the user %s", user);
    return true;
}

static bool read_settings(const struct daemon *daemon, const char *path, GError **err)
{
    g_autoptr(GArray) all = g_array_new(TRUE, FALSE, sizeof(struct setting));
    const struct setting shared[] = {
        { "metrics_listen", SETTING_TEXT, &metrics_listen },
        { "store", SETTING_TEXT, &store },
    };

    for (const struct setting *setting = daemon->settings; setting->key; setting++)
        g_array_append_vals(all, setting, 1);
    g_array_append_vals(all, shared, G_N_ELEMENTS(shared));
    return config_read(path, daemon->group, &g_array_index(all, struct setting, 0), err);
}

const char *daemon_store_service(void)
{
    return store_is_service(store) ? store : NULL;
}

static bool check_store(void *unused, GError **err)
{
    return store_check(err);
}

/* Sandboxes can run without it, so the program goes on. */
static void complain_of_store(void *unused)
{
    g_autoptr(GError) error = NULL;

    if (!fiber_offload(check_store, NULL, &error))
        log_error("%s", error->message);
}

static int try_store(const char *setting)
{
    g_autoptr(GError) error = NULL;

    store_open(setting);
    if (store_check(&error))
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "%s\n", error->message);
    return EXIT_FAILURE;
}

static bool configure(const struct daemon *daemon, int argc, char **argv, GError **err)
{
    g_autoptr(GOptionContext) context = g_option_context_new("--config FILE");
    g_autofree char *path = NULL;
    g_autofree char *tried = NULL;
    gboolean version = FALSE;
    const GOptionEntry options[] = {
        { "config", 0, 0, G_OPTION_ARG_FILENAME, &path, "Read the settings from FILE", "FILE" },
        { "check-store", 0, 0, G_OPTION_ARG_FILENAME, &tried, "Try that `store` setting, and exit",
          "WHERE" },
        { "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
        { 0 },
    };

    g_option_context_set_summary(context, daemon->summary);
    g_option_context_add_main_entries(context, options, NULL);
    if (daemon->options)
        g_option_context_add_main_entries(context, daemon->options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, err))
        return false;
    if (version) {
        printf("%s %s\n", g_get_prgname(), PADDOCK_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (tried)
        exit(try_store(tried));
    if (!path || argc > 1)
        return fail(err, CODE_INVALID_ARGUMENT, "usage: %s --config FILE", g_get_prgname());
    return read_settings(daemon, path, err);
}

static int report(const GError *error)
{
    log_error("%s", error->message);
    return EXIT_FAILURE;
}

static int run(void *arg)
{
    g_autoptr(GError) error = NULL;

    if (metrics_listen && !monitor_listen(metrics_listen, &error))
        return report(error);
    if (daemon_store_service())
        fiber_go(complain_of_store, NULL);
    return running->run(&error) ? EXIT_SUCCESS : report(error);
}

/* Memory holds tenants' secrets. A handler that the kernel pipes dumps to may ignore the limit. */
static void forbid_core_dumps(void)
{
    scoped_fd int filter = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);

    (void)!write(filter, "0", 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
}

int daemon_main(const struct daemon *daemon, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    forbid_core_dumps();
    if (!configure(daemon, argc, argv, &error))
        return report(error);
    store_open(store);
    if (daemon->prepare && !daemon->prepare(&error))
        return report(error);
    running = daemon;
    return fiber_main(run, NULL);
}
