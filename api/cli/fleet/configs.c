#include "api/cli/fleet/machine.h"
#include "common/http/address.h"
#include "common/json/json.h"
#include "common/pki/token.h"

#define ETCD_QUOTA_BYTES ((json_int_t)8 << 30)

char *host_url(const char *scheme, const char *host, uint16_t port)
{
    g_autofree char *address = address_join(host, port);

    return g_strconcat(scheme, *scheme ? "://" : "", address, NULL);
}

/* A name may lead elsewhere on the machine itself, so then it listens on every address. */
static char *listener(const struct machine *self, const char *scheme, uint16_t port)
{
    const char *host = self->hosts[self->index];

    return host_url(scheme, g_hostname_is_ip_address(host) ? host : "0.0.0.0", port);
}

/* One URL for each machine, this one's first. */
static char *every_url(const struct machine *self, const char *scheme, uint16_t port)
{
    unsigned count = g_strv_length((char **)self->hosts);
    g_auto(GStrv) urls = g_new0(char *, count + 1);

    for (unsigned i = 0; i < count; i++)
        urls[i] = host_url(scheme, self->hosts[(self->index + i) % count], port);
    return g_strjoinv(" ", urls);
}

static json_t *etcd_members(const struct machine *self)
{
    g_autoptr(GString) members = g_string_new(NULL);

    for (unsigned i = 0; self->hosts[i]; i++) {
        g_autofree char *url = host_url("https", self->hosts[i], self->ports.etcd_peer);

        g_string_append_printf(members, "%scontrol%u=%s", i ? "," : "", i + 1, url);
    }
    return json_string(members->str);
}

static json_t *etcd_security(const struct machine *self)
{
    const char *folder = self->identities;

    return json_pack("{ss+ ss+ ss+ sb}", "cert-file", folder, "/etcd/tls.crt", "key-file", folder,
                     "/etcd/tls.key", "trusted-ca-file", folder, "/etcd/ca.crt", "client-cert-auth",
                     true);
}

static json_t *json_taking(char *text)
{
    g_autofree char *taken = text;

    return json_string(taken);
}

/* etcd reads YAML, of which JSON is a part. */
char *machine_etcd_config(const struct machine *self)
{
    const char *host = self->hosts[self->index];
    bool alone = !self->hosts[1];
    g_autoptr(json_t) config = json_object();
    const struct {
        const char *key;
        json_t *value;
    } settings[] = {
        { "name", json_sprintf("control%u", self->index + 1) },
        { "data-dir", json_string(self->etcd_data) },
        { "listen-client-urls", json_taking(listener(self, "https", self->ports.etcd)) },
        { "advertise-client-urls", json_taking(host_url("https", host, self->ports.etcd)) },
        { "listen-peer-urls", json_taking(listener(self, "https", self->ports.etcd_peer)) },
        { "initial-advertise-peer-urls",
          json_taking(host_url("https", host, self->ports.etcd_peer)) },
        { "initial-cluster", etcd_members(self) },
        { "client-transport-security", etcd_security(self) },
        { "peer-transport-security", etcd_security(self) },
        /* An election delays a scheduler's takeover, and a lone member's start. */
        { "heartbeat-interval", json_integer(alone ? 20 : 50) },
        { "election-timeout", json_integer(alone ? 100 : 500) },
        /* So that a member that comes back does not depose a healthy leader. */
        { "pre-vote", json_true() },
        { "quota-backend-bytes", json_integer(ETCD_QUOTA_BYTES) },
        { "auto-compaction-mode", json_string("periodic") },
        { "auto-compaction-retention", json_string("1h") },
        { "logger", json_string("zap") },
        { "log-level", json_string("warn") },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        json_object_set_new(config, settings[i].key, settings[i].value);
    return json_dumps(config, JSON_INDENT(2));
}

static const char *link_scheme(const struct machine *self)
{
    return self->local ? "tcp" : "tls+tcp";
}

void config_set(const struct config *self, const char *key, char *value)
{
    g_key_file_set_string(self->file, self->group, key, value);
    g_free(value);
}

struct config config_begin(const struct machine *machine, const char *group, const char *name,
                           const char *scheme, uint16_t port)
{
    struct config self = { g_key_file_new(), group };

    config_set(&self, "listen", listener(machine, scheme, port));
    config_set(&self, "identity", g_build_filename(machine->identities, name, NULL));
    config_set(&self, "schedulers",
               every_url(machine, link_scheme(machine), machine->ports.scheduler));
    if (machine->store)
        config_set(&self, "store", g_strdup(machine->store));
    return self;
}

char *config_finish(const struct config *self)
{
    g_autoptr(GKeyFile) file = self->file;

    return g_key_file_to_data(file, NULL, NULL);
}

/* The user, and the one folder that it writes. */
static void config_set_user(const struct config *self, const struct machine *machine)
{
    config_set(self, "user", g_strdup(machine->user));
    if (machine->audit_spool)
        config_set(self, "audit_spool", g_strdup(machine->audit_spool));
}

char *machine_scheduler_config(const struct machine *self, const char *first_key)
{
    struct config config =
        config_begin(self, "scheduler", "scheduler", link_scheme(self), self->ports.scheduler);

    config_set(&config, "authority", g_build_filename(self->identities, CLUSTER_AUTHORITY, NULL));
    config_set(&config, "etcd", every_url(self, "https", self->ports.etcd));
    config_set(&config, "etcd_identity", g_build_filename(self->identities, "etcd-client", NULL));
    config_set_user(&config, self);
    config_set(&config, "first_tenant", g_strdup(FIRST_TENANT));
    config_set(&config, "first_key_hash", secret_hash(first_key));
    if (!self->local) {
        config_set(&config, "backup_hours", g_strdup("1"));
        config_set(&config, "etcd_authority",
                   g_build_filename(self->identities, ETCD_AUTHORITY, NULL));
    }
    if (self->certificate_hours)
        g_key_file_set_double(config.file, config.group, "certificate_hours",
                              self->certificate_hours);
    return config_finish(&config);
}

char *machine_api_config(const struct machine *self)
{
    struct config config = config_begin(self, "api", "api", "", self->ports.api);

    config_set_user(&config, self);
    if (!self->local)
        config_set(&config, "tls", g_strdup("true"));
    return config_finish(&config);
}

bool store_is_service(const char *setting)
{
    return setting && g_ascii_strncasecmp(setting, "s3://", strlen("s3://")) == 0;
}

bool store_option_check(const char *setting, GError **err)
{
    if (!setting ||
        (g_utf8_validate(setting, -1, NULL) &&
         (g_path_is_absolute(setting) ||
          (store_is_service(setting) && !g_regex_match_simple("^[^?]*@", setting, 0, 0)))))
        return true;
    return fail(err, CODE_INVALID_ARGUMENT,
                "--store: give a folder's absolute path, or "
                "'s3://BUCKET/PREFIX?endpoint=https://HOST' with no credentials in it");
}
