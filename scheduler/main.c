/* paddock-scheduler: keeps tenants, keys and sandboxes, and places sandboxes on nodes. */
#include "common/daemon/daemon.h"
#include "common/loop/fiber.h"
#include "scheduler/leader.h"

static struct leader_config config;
static char *identity_folder, *etcd_identity_folder, *user;

static const struct setting settings[] = {
    { "listen", SETTING_TEXT, &config.listen, true },
    { "identity", SETTING_TEXT, &identity_folder, true },
    { "etcd", SETTING_LIST, &config.etcd, true },
    { "etcd_identity", SETTING_TEXT, &etcd_identity_folder, true },
    { "user", SETTING_TEXT, &user },
    { "first_tenant", SETTING_TEXT, &config.first_tenant },
    { "first_key_hash", SETTING_TEXT, &config.first_key_hash },
    { 0 },
};

static bool prepare(GError **err)
{
    config.identity = identity_load(identity_folder, err);
    config.etcd_identity = config.identity ? identity_load(etcd_identity_folder, err) : NULL;
    return config.etcd_identity && daemon_become(user, err);
}

static void cancel_when_asked(void *target)
{
    daemon_wait();
    fiber_cancel(target);
}

static bool run(GError **err)
{
    g_autoptr(GError) error = NULL;

    if (!leader_listen(&config, err))
        return false;
    fiber_go(cancel_when_asked, fiber_current());
    leader_run(&error);
    return error_code(error) == CODE_CANCELED || fail_with(err, error);
}

int main(int argc, char **argv)
{
    static const struct daemon scheduler = {
        .group = "scheduler",
        .summary =
            "Keeps a Paddock cluster's tenants and sandboxes, and places sandboxes on nodes.",
        .settings = settings,
        .prepare = prepare,
        .run = run,
    };

    return daemon_main(&scheduler, argc, argv);
}
