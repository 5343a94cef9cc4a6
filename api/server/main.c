#include "api/compat/routes.h"
#include "api/server/admission.h"
#include "api/server/certificate.h"
#include "api/server/dispatch.h"
#include "api/server/forget.h"
#include "api/server/inner.h"
#include "api/server/keys.h"
#include "api/server/nodes.h"
#include "api/server/pace.h"
#include "api/server/scheduler.h"
#include "common/audit/audit.h"
#include "common/base/defaults.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"

#define MEMORY_MIB_DEFAULT 2048
/* Its cache of routes may take half of this. */
#define MEMORY_MIB_MIN 256

static struct {
    char *listen;
    char *identity;
    char **schedulers;
    char *user;
    bool tls;
    char *tls_certificate;
    char *tls_key;
    bool behind_tls_proxy;
    uint64_t tenant_calls_max;
    uint64_t tenant_pace;
    uint64_t memory_mib;
    char *audit_spool;
} config = { .tenant_calls_max = TENANT_CALLS_DEFAULT,
             .tenant_pace = PACE_DEFAULT,
             .memory_mib = MEMORY_MIB_DEFAULT,
             .audit_spool = DEFAULT_AUDIT_SPOOL };

static const struct setting settings[] = {
    { "listen", SETTING_TEXT, &config.listen, true },
    { "identity", SETTING_TEXT, &config.identity, true },
    { "schedulers", SETTING_LIST, &config.schedulers, true },
    { "user", SETTING_TEXT, &config.user },
    { "tls", SETTING_FLAG, &config.tls },
    { "tls_certificate", SETTING_TEXT, &config.tls_certificate },
    { "tls_key", SETTING_TEXT, &config.tls_key },
    { "behind_tls_proxy", SETTING_FLAG, &config.behind_tls_proxy },
    { "tenant_calls_max", SETTING_COUNT, &config.tenant_calls_max },
    { "tenant_pace", SETTING_COUNT, &config.tenant_pace },
    { "memory_mib", SETTING_COUNT, &config.memory_mib },
    { "audit_spool", SETTING_TEXT, &config.audit_spool },
    { 0 },
};

static bool check_settings(GError **err)
{
    if (!config.tls_certificate != !config.tls_key)
        return fail(err, CODE_INVALID_ARGUMENT, "set both tls_certificate and tls_key, or neither");
    if (config.memory_mib < MEMORY_MIB_MIN || config.memory_mib > UINT32_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "memory_mib: give a number of MiB from %d",
                    MEMORY_MIB_MIN);
    return config.tenant_calls_max > 0 ||
           fail(err, CODE_INVALID_ARGUMENT, "tenant_calls_max: 0 would refuse every call");
}

static void slow_sender(http_exchange *http)
{
    g_autofree char *hash = key_hash_of(http_header(http, "authorization"), NULL);
    int64_t rest_ms = pace_refusal(admission_party(hash), now_ms());

    /* A proxy's HTTP/2 connection carries other tenants' calls too. */
    if (rest_ms > 0 && !(config.behind_tls_proxy && http->has_trailers))
        http->rest_until = now_ms() + rest_ms;
}

static struct rpc_server *open_port(const identity *self, GError **err)
{
    struct rpc_server_config port = {
        .listen = config.listen,
        .identity = config.tls ? self : NULL,
        .serve = dispatch_public,
        .open_to_all = true,
        .plain_anywhere = config.behind_tls_proxy,
        .serve_other = compat_serve,
        .memory_max = config.memory_mib << 20,
        .refused = slow_sender,
    };

    if (config.tls_certificate) {
        port.identity = certificate_follow(config.tls_certificate, config.tls_key, err);
        if (!port.identity)
            return NULL;
    }
    struct rpc_server *server = rpc_server_start(&port, err);
    if (!server && error_code(*err) == CODE_FAILED_PRECONDITION) {
        g_autoptr(GError) refusal = g_steal_pointer(err);

        fail(err, CODE_FAILED_PRECONDITION,
             "%s, or set tls = true, tls_certificate and tls_key, or behind_tls_proxy = true",
             refusal->message);
    }
    return server;
}

static bool run(GError **err)
{
    static identity *self;

    self = identity_load(config.identity, err);
    pace_start(config.tenant_pace);
    struct rpc_server *server = self ? open_port(self, err) : NULL;
    if (!server)
        return false;
    const struct scheduler_config link = { (const char *const *)config.schedulers, self,
                                           forget_everything, dispatch_link };
    nodes_init(self);
    admission_start(config.tenant_calls_max);
    bool ok = audit_start(&(struct audit_config){ self, config.audit_spool, config.user }, err) &&
              identity_entrust(self, config.user, err) && daemon_become(config.user, err) &&
              scheduler_start(&link, err);
    if (ok) {
        log_info("listening on %s", rpc_server_address(server));
        daemon_wait();
    }
    rpc_server_stop(server);
    inner_drain();
    audit_stop();
    return ok;
}

int main(int argc, char **argv)
{
    const struct daemon daemon = {
        .group = "api",
        .summary = "Serves Paddock's public API, as Connect and gRPC.",
        .settings = settings,
        .prepare = check_settings,
        .run = run,
        .is_ready = scheduler_check,
    };

    return daemon_main(&daemon, argc, argv);
}
