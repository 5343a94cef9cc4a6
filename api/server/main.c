#include "api/server/dispatch.h"
#include "api/server/nodes.h"
#include "api/server/scheduler.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"

static struct {
    char *listen;
    char *identity;
    char **schedulers;
    char *user;
} config;

static const struct setting settings[] = {
    { "listen", SETTING_TEXT, &config.listen, true },
    { "identity", SETTING_TEXT, &config.identity, true },
    { "schedulers", SETTING_LIST, &config.schedulers, true },
    { "user", SETTING_TEXT, &config.user },
    { 0 },
};

static bool run(GError **err)
{
    static identity *self;
    const struct rpc_server_config front = { config.listen, .serve = dispatch_public };

    self = identity_load(config.identity, err);
    struct rpc_server *server = self ? rpc_server_start(&front, err) : NULL;
    if (!server)
        return false;
    nodes_init(self);
    bool ok = daemon_become(config.user, err) &&
              scheduler_start((const char *const *)config.schedulers, self, dispatch_link, err);
    if (ok) {
        log_info("listening on %s", rpc_server_address(server));
        daemon_wait();
    }
    rpc_server_stop(server);
    return ok;
}

int main(int argc, char **argv)
{
    const struct daemon daemon = {
        .group = "api",
        .summary = "Serves Paddock's public API, as Connect and gRPC.",
        .settings = settings,
        .run = run,
    };

    return daemon_main(&daemon, argc, argv);
}
