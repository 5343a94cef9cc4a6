/* cluster init: makes all that a fleet's control machines need, and talks to nothing. */
#include <sys/stat.h>

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "api/cli/fleet/machine.h"
#include "api/cli/options/command.h"
#include "common/base/config.h"
#include "common/base/defaults.h"
#include "common/base/file.h"
#include "common/pki/certificate.h"
#include "common/pki/token.h"

#define FIRST_PORT 7443
#define MACHINES_MAX 9
#define INSTALLED_ETCD_DATA "/var/lib/paddock/etcd"

extern const char api_reference[], scheduler_reference[];

static struct {
    char **control, **api_hosts;
    char *port, *user, *hours, *store, *authorities;
    gboolean in_place;
} given;

static const GOptionEntry options[] = {
    OPTION_LIST("control", &given.control, "HOST",
                "A control machine's name or address; give 1, 3 or 5"),
    OPTION_LIST("api-host", &given.api_hosts, "HOST", "Another name that clients call the API by"),
    OPTION_TEXT("port", &given.port, "N", "The API's port; the next three are also used (7443)"),
    OPTION_TEXT("user", &given.user, "NAME", "Who schedulers and API servers run as (nobody)"),
    OPTION_TEXT("certificate-hours", &given.hours, "N", "How long a certificate lasts (8760)"),
    OPTION_TEXT("store", &given.store, "WHERE",
                "An s3:// address, or a folder that all machines share"),
    OPTION_TEXT("authorities", &given.authorities, "DIR",
                "Use those that `paddock-backup fetch` wrote there"),
    OPTION_FLAG("in-place", &given.in_place, "Run from DIR/HOST, and not from " INSTALLED_CONFIGS),
    { 0 },
};

static bool check_hosts(const char *option, char **hosts, GError **err)
{
    for (char **host = hosts; host && *host; host++) {
        bool named =
            g_regex_match_simple("^(?=.{1,253}$)[a-z0-9][a-z0-9-]*(\\.[a-z0-9][a-z0-9-]*)*$", *host,
                                 G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);

        if ((!named && !g_hostname_is_ip_address(*host)) || !(*host)[strspn(*host, "0.:")])
            return fail(err, CODE_INVALID_ARGUMENT,
                        "%s: \"%s\" is not one machine's name or address; give the option once "
                        "for each, with no port",
                        option, *host);
        if (g_strv_contains((const char *const *)host + 1, *host))
            return fail(err, CODE_INVALID_ARGUMENT, "%s: %s is given twice", option, *host);
    }
    return true;
}

static bool read_options(struct machine *machine, GError **err)
{
    uint64_t port = FIRST_PORT;
    double hours = 0;

    if (!given.control || g_strv_length(given.control) > MACHINES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "give --control HOST for each control machine, up to %d; three survive the "
                    "loss of one",
                    MACHINES_MAX);
    if (!check_hosts("--control", given.control, err) ||
        !check_hosts("--api-host", given.api_hosts, err) || !store_option_check(given.store, err) ||
        !parse_count("--port", given.port, 1, UINT16_MAX - 3, &port, err) ||
        !parse_positive("--certificate-hours", given.hours, &hours, err))
        return false;
    if (given.hours && hours < CERTIFICATE_HOURS_MIN)
        return fail(err, CODE_INVALID_ARGUMENT, "--certificate-hours must be at least %g",
                    CERTIFICATE_HOURS_MIN);
    *machine = (struct machine){ .hosts = (const char *const *)given.control,
                                 .public_hosts = (const char *const *)given.api_hosts,
                                 .ports = { port, port + 1, port + 2, port + 3 },
                                 .store = given.store,
                                 .user = given.user ?: UNPRIVILEGED_USER,
                                 .certificate_hours = hours };
    return true;
}

static bool claim_folder(const char *folder, GError **err)
{
    if (!g_utf8_validate(folder, -1, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "the folder's path must be UTF-8");
    if (g_mkdir_with_parents(folder, 0700) < 0)
        return fail_errno(err, "make the folder %s", folder);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, err);

    return entries &&
           (!g_dir_read_name(entries) ||
            fail(err, CODE_ALREADY_EXISTS,
                 "%s is not empty, and new authorities would cut off a cluster that has the old "
                 "ones; name a new folder",
                 folder));
}

/* Takes the text. */
static bool write_text(const char *folder, const char *name, char *text, GError **err)
{
    g_autofree char *taken = text;
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return file_replace(path, taken, -1, 0644, err);
}

static bool write_machine(struct machine machine, const char *root, const char *authorities,
                          const char *key, GError **err)
{
    g_autofree char *folder = g_build_filename(root, machine.hosts[machine.index], NULL);
    g_autofree char *identities = g_build_filename(folder, "identities", NULL);
    g_autofree char *data = g_build_filename(folder, "etcd", NULL);
    g_autofree char *audit_spool = g_build_filename(folder, "audit", NULL);

    machine.identities = given.in_place ? identities : INSTALLED_CONFIGS "/identities";
    machine.audit_spool = given.in_place ? audit_spool : NULL;
    machine.etcd_data = given.in_place ? data : INSTALLED_ETCD_DATA;
    if (g_mkdir_with_parents(identities, 0700) < 0)
        return fail_errno(err, "make the folder %s", identities);
    g_autofree char *scheduler = machine_scheduler_config(&machine, key);
    g_autofree char *api = machine_api_config(&machine);
    return machine_ensure_identities(&machine, authorities, identities, err) &&
           write_text(folder, "etcd.conf", machine_etcd_config(&machine), err) &&
           write_text(folder, "scheduler.conf", config_annotate(scheduler, scheduler_reference),
                      err) &&
           write_text(folder, "api.conf", config_annotate(api, api_reference), err);
}

static bool load_authority(const char *name, identity **found, GError **err)
{
    if (!given.authorities)
        return true;
    g_autofree char *path = g_build_filename(given.authorities, name, NULL);

    return (*found = identity_load(path, err)) || fail_within(err, "--authorities: ");
}

/* With NULL, one is made later. */
static bool keep_authority(const identity *authority, const char *authorities, const char *name,
                           GError **err)
{
    g_autofree char *path = g_build_filename(authorities, name, NULL);

    return !authority || identity_save(authority, path, err);
}

static bool write_for_operator(const char *root, const char *authorities, GError **err)
{
    g_autofree char *folder = g_build_filename(authorities, CLUSTER_AUTHORITY, NULL);
    g_autoptr(identity) authority = identity_load(folder, err);

    if (!authority)
        return false;
    struct secret_key key = backup_key(authority);
    g_autoptr(secret_text) text = backup_key_format(&key);
    g_autofree char *path = g_build_filename(root, "backup.key", NULL);

    return write_text(root, "ca.crt", g_strdup(authority->certificate), err) &&
           file_replace(path, text, -1, 0600, err);
}

static void report(const struct invocation *call, const struct machine *machine, const char *root,
                   const char *key)
{
    g_autofree char *ca = g_build_filename(root, "ca.crt", NULL);
    g_autofree char *url =
        host_url("https", *(machine->public_hosts ?: machine->hosts), machine->ports.api);

    if (call->json) {
        print_json(json_pack("{ss ss ss}", "key", key, "url", url, "ca", ca));
        return;
    }
    if (!given.in_place)
        say("copy each %s/HOST to " INSTALLED_CONFIGS " on that machine", root);
    if (!given.store)
        say("with no --store, mount one shared folder at " DEFAULT_STORE " on every machine");
    say("the API will be at %s; clients trust it with %s", url, ca);
    say("keep %s/backup.key away from those machines: it opens the backups", root);
    say("this is the first operator key; keep it, as it is stored nowhere:");
    print_line("%s", key);
}

static bool init(struct invocation *call, GError **err)
{
    struct machine machine;

    if (!call->operand || !*call->operand)
        return fail(err, CODE_INVALID_ARGUMENT, "name a new folder for the cluster's files");
    g_autofree char *root = g_canonicalize_filename(call->operand, NULL);
    /* No host can have this name. */
    g_autofree char *authorities = g_build_filename(root, "_authorities", NULL);
    g_autofree char *key = secret_new();
    g_autoptr(identity) cluster = NULL;
    g_autoptr(identity) etcd = NULL;

    if (!read_options(&machine, err) || !load_authority(CLUSTER_AUTHORITY, &cluster, err) ||
        !load_authority(ETCD_AUTHORITY, &etcd, err) || !claim_folder(root, err) ||
        !keep_authority(cluster, authorities, CLUSTER_AUTHORITY, err) ||
        !keep_authority(etcd, authorities, ETCD_AUTHORITY, err))
        return false;
    for (; machine.hosts[machine.index]; machine.index++)
        if (!write_machine(machine, root, authorities, key, err))
            return false;
    if (!write_for_operator(root, authorities, err))
        return false;
    report(call, &machine, root, key);
    return true;
}

const struct command cluster_init_command = {
    .name = "init",
    .summary = "Make a fleet's authorities, identities, config files and first key",
    .usage = "DIR --control HOST... [OPTIONS]",
    .example =
        "paddock cluster init fleet --control 10.0.0.1 --control 10.0.0.2 --control 10.0.0.3",
    .options = { options },
    .takes_operand = true,
    .no_cluster = true,
    .run = init,
};
