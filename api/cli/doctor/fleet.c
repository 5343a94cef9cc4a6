/* A fleet's control machine or node, as its config files describe it. */
#include <unistd.h>

#include "api/cli/client/home.h"
#include "api/cli/doctor/findings.h"
#include "common/base/config.h"
#include "common/base/defaults.h"
#include "common/http/body.h"
#include "common/http/client.h"
#include "common/json/json.h"

#define READY_MS 5000
#define REASON_MAX 4096
#define COPY_AGAIN "copy it again from the folder that `paddock cluster init` made"

/* One of Paddock's own, with its settings. */
struct program {
    const char *name;
    GKeyFile *config;
};

static const char *setting(const struct program *self, const char *key)
{
    g_autofree char *text = config_text(self->config, key);

    return text ? cell("%s", text) : NULL;
}

/* `service` is such as "node". */
static bool check_listener(struct findings *all, const char *service, const char *address)
{
    g_autoptr(GError) error = NULL;
    bool systemd = g_file_test("/run/systemd/system", G_FILE_TEST_IS_DIR);

    if (reach(address, &error))
        return true;
    found(all, service, VERDICT_FAILED, "nothing listens at %s (%s); %s", address, error->message,
          systemd
              ? cell("run `sudo systemctl start paddock-%s`, and read `journalctl -u paddock-%s`",
                     service, service)
              : "start it, and read what it logs");
    return false;
}

static bool ask_readiness(const char *address, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(READY_MS);
    struct http_client *monitor =
        http_client_new(cell("http://%s", address), NULL, NULL, NULL, err);
    http_exchange *exchange =
        monitor ? http_request(monitor, "GET", "/readyz", (const char *[]){ NULL }, err) : NULL;
    bool ready = false;

    if (exchange) {
        http_end(exchange, NULL);
        g_autoptr(GBytes) body = http_read_all(exchange, REASON_MAX, err);
        size_t size = 0;
        const char *text = body ? g_bytes_get_data(body, &size) : NULL;
        g_autofree char *reason = g_strndup(text ?: "", size);

        ready = body && (g_strcmp0(http_header(exchange, ":status"), "200") == 0 ||
                         fail(err, CODE_UNAVAILABLE, "%s", g_strchomp(reason)));
        http_close(exchange);
    }
    if (monitor)
        http_client_free(monitor);
    return ready;
}

static void check_running(struct findings *all, const struct program *self)
{
    const char *listen = setting(self, "listen"), *monitor = setting(self, "metrics_listen");
    g_autoptr(GError) error = NULL;

    if (!check_listener(all, self->name, listen))
        return;
    if (monitor && !ask_readiness(monitor, &error))
        found(all, self->name, VERDICT_FAILED,
              "not ready: %s; mend what else fails here, and read its log", error->message);
    else
        found(all, self->name, VERDICT_OK, "%s at %s", monitor ? "ready" : "listening", listen);
}

/* One that is down is a warning, since the others carry on. */
static void check_peers(struct findings *all, const struct program *self, const char *key,
                        bool needs_majority)
{
    g_auto(GStrv) urls = g_strsplit_set(setting(self, key) ?: "", " \t,", -1);
    g_autoptr(GString) faults = g_string_new(NULL);
    const char *name = cell("%s-to-%s", self->name, key);
    unsigned count = 0, reached = 0;

    for (char **url = urls; *url; url++) {
        g_autoptr(GError) error = NULL;

        count += **url != '\0';
        if (**url && reach(*url, &error))
            reached++;
        else if (error)
            g_string_append_printf(faults, "%s: %s; ", *url, error->message);
    }
    if (count && reached == count)
        found(all, name, VERDICT_OK, "reached %u of %u", reached, count);
    else
        found(all, name,
              reached > (needs_majority ? count / 2 : 0) ? VERDICT_WARNING : VERDICT_FAILED,
              "%sstart it there, open its port to this machine, or correct `%s` in %s.conf",
              faults->str, key, self->name);
}

static void check_identity(struct findings *all, const struct program *self, const char *key,
                           const char *remedy)
{
    const char *folder = setting(self, key);

    if (folder && geteuid() == 0)
        check_certificate(
            all, cell("%s-%s", self->name, g_str_equal(key, "identity") ? "certificate" : key),
            folder, remedy);
}

static void check_store(struct findings *all, const struct program *self)
{
    const char *store = setting(self, "store") ?: DEFAULT_STORE;
    const char *name = cell("%s-store", self->name);
    g_autoptr(GError) error = NULL;

    if (geteuid() != 0)
        return;
    if (home_program_run(cell("paddock-%s", self->name), "--check-store", store, &error))
        found(all, name, VERDICT_OK, "%s", store);
    else
        found(all, name, VERDICT_FAILED, "%s; mend that, or correct `store` in %s.conf",
              error->message, self->name);
}

static void check_scheduler(struct findings *all, const struct program *self)
{
    const char *hours = setting(self, "backup_hours");

    check_identity(all, self, "identity", "restart paddock-scheduler to renew it, or " COPY_AGAIN);
    check_identity(all, self, "authority", COPY_AGAIN);
    check_identity(all, self, "etcd_identity", COPY_AGAIN);
    check_peers(all, self, "etcd", true);
    if (hours)
        found(all, "backups", VERDICT_OK, "every %s h; `paddock-backup verify` tries them", hours);
    else
        found(all, "backups", VERDICT_WARNING,
              "none is scheduled; set backup_hours and etcd_authority in scheduler.conf");
}

static void check_api(struct findings *all, const struct program *self)
{
    check_identity(all, self, "identity", "copy another control machine's identities/api");
    check_peers(all, self, "schedulers", false);
}

static void check_node(struct findings *all, const struct program *self)
{
    check_guest_host(all, &(struct site){ setting(self, "images") ?: DEFAULT_IMAGES,
                                          setting(self, "accelerator") ?: "kvm", true });
    check_disk(all, "disk", setting(self, "state") ?: "/", "drain the node");
    check_identity(all, self, "identity", "join again, with a new `paddock node token`");
    check_peers(all, self, "schedulers", false);
}

static void check_program(struct findings *all, const char *name, const char *path,
                          void (*check)(struct findings *all, const struct program *self))
{
    g_autoptr(GKeyFile) config = g_key_file_new();
    g_autoptr(GError) error = NULL;
    struct program self = { name, config };

    if (!config_load(config, path, &error) || !setting(&self, "listen")) {
        found(all, name, VERDICT_FAILED, "%s; `man paddock-%s` describes the file",
              error ? error->message : cell("%s has no `listen`", path), name);
        return;
    }
    check(all, &self);
    check_store(all, &self);
    check_running(all, &self);
}

static void check_member(struct findings *all, const char *path)
{
    g_autoptr(json_t) config = json_load_file(path, 0, NULL);
    const char *data, *url, *certificate;

    check_etcd(all);
    if (json_unpack(config, "{ss ss s{ss}}", "data-dir", &data, "listen-client-urls", &url,
                    "client-transport-security", "cert-file", &certificate) < 0) {
        found(all, "etcd", VERDICT_WARNING, "%s cannot be read as JSON; check etcd with etcdctl",
              path);
        return;
    }
    g_autofree char *folder = g_path_get_dirname(certificate);
    const char *first = cell("%.*s", (int)strcspn(url, ","), url);

    check_disk(all, "etcd-disk", data, "give etcd a larger disk");
    if (geteuid() == 0)
        check_certificate(all, "etcd-certificate", folder, COPY_AGAIN);
    if (check_listener(all, "etcd", first))
        found(all, "etcd", VERDICT_OK, "listening at %s", first);
}

bool check_fleet_machine(struct findings *all, const char *folder)
{
    static const struct {
        const char *name;
        void (*check)(struct findings *all, const struct program *self);
    } programs[] = {
        { "etcd" },
        { "scheduler", check_scheduler },
        { "api", check_api },
        { "node", check_node },
    };
    bool any = false;

    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        const char *path = cell("%s/%s.conf", folder, programs[i].name);

        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        any = true;
        if (programs[i].check)
            check_program(all, programs[i].name, path, programs[i].check);
        else
            check_member(all, path);
    }
    if (any && geteuid() != 0)
        found(all, "root", VERDICT_WARNING,
              "only root can check the certificates and the store; run this with sudo");
    return any;
}
