/* login, logout and whoami, and `cluster list` and `cluster use`, which show and switch logins. */
#include <fcntl.h>

#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/client/home.h"
#include "api/cli/client/saved.h"
#include "api/cli/options/prompt.h"
#include "api/cli/views/describe.h"
#include "common/base/fd.h"
#include "common/json/json.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-:"

static struct {
    char *name, *ca, *key_file;
} given;

static const GOptionEntry login_options[] = {
    OPTION_TEXT("name", &given.name, "NAME", "What to call the cluster (the URL's host)"),
    OPTION_TEXT("key-file", &given.key_file, "FILE", "Read the key from here, not from stdin"),
    OPTION_TEXT("ca", &given.ca, "FILE", "Trust this certificate authority for it (PADDOCK_CA)"),
    { 0 },
};

static void print_identity(bool as_json, const endpoint *cluster, const PbKey *key)
{
    g_autoptr(table) rows = table_new();

    if (as_json) {
        json_t *json = pb_to_json(key, JSON_PLAIN);

        json_object_set_new(json, "cluster", json_string(cluster->name ?: ""));
        json_object_set_new(json, "url", json_string(cluster->url));
        print_json(json);
        return;
    }
    table_add(rows, "Cluster:", or_dash(cluster->name), NULL);
    table_add(rows, "URL:", cluster->url, NULL);
    table_add(rows, "Tenant:", key->tenant, NULL);
    table_add(rows, "Role:", describe_word(PB_TYPE(Role), key->role), NULL);
    table_add(rows, "Key:", key->id, NULL);
    table_add(rows, "Name:", key->name, NULL);
    describe_time_row(rows, "Expires:", key->expires_at);
    table_show(rows, print_line);
}

static PbKey *ask_who(client *api, GError **err)
{
    return api ? client_call(api, METHOD_WHO_AM_I, &(PbWhoAmIRequest)PB_INIT(WhoAmIRequest), err)
               : NULL;
}

static bool whoami(struct invocation *call, GError **err)
{
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbKey) key = ask_who(api, err);

    if (key)
        print_identity(call->json, client_endpoint(api), key);
    return key != NULL;
}

const struct command whoami_command = {
    .name = "whoami",
    .summary = "Say which cluster commands go to, and as which tenant, role and key",
    .usage = "[OPTIONS]",
    .example = "paddock whoami --cluster prod",
    .run = whoami,
};

static void warn_if_overridden(const char *name)
{
    g_autoptr(GError) error = NULL;
    struct choice choice;

    if (!endpoint_choice(&choice, &error))
        say("%s", error->message);
    else if (choice.by && g_strcmp0(choice.name, name) != 0)
        say("%s is set, and comes first; unset it, or give --cluster %s", choice.by, name);
}

static bool name_cluster(endpoint *cluster, const char *url, GError **err)
{
    g_autofree char *host = NULL;

    /* It is not quoted back, for it may be the key. */
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "that is not a URL; write https://HOST[:PORT], and give the key on stdin");
    cluster->url = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
    cluster->name = g_strdup(given.name ?: host);
    if (!*cluster->name || cluster->name[strspn(cluster->name, NAME_CHARACTERS)] ||
        *cluster->name == '-' || g_str_equal(cluster->name, LOCAL_CLUSTER))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a saved cluster cannot be called \"%s\"; give --name with letters, digits, "
                    "'.', '_' and '-', other than " LOCAL_CLUSTER,
                    cluster->name);
    return true;
}

/* Scripts that name a cluster must not find another behind the name. */
static bool inherit(endpoint *cluster, const saved *all, GError **err)
{
    g_autoptr(endpoint) before = saved_get(all, cluster->name, NULL);

    if (before && !g_str_equal(before->url, cluster->url))
        return fail(err, CODE_ALREADY_EXISTS,
                    "%s is saved for %s; give another --name, or first run `paddock logout %s`",
                    before->name, before->url, before->name);
    if (before && !cluster->ca)
        cluster->ca = g_steal_pointer(&before->ca);
    return true;
}

static bool read_ca(endpoint *cluster, GError **err)
{
    const char *path = given.ca ?: variable("PADDOCK_CA");

    return !path || g_file_get_contents(path, &cluster->ca, NULL, err) ||
           fail_within(err, "%s: ", given.ca ? "--ca" : "PADDOCK_CA");
}

static bool read_key(endpoint *cluster, GError **err)
{
    scoped_fd int file = given.key_file ? open(given.key_file, O_RDONLY | O_CLOEXEC) : -1;

    if (given.key_file && (file < 0 || dup2(file, STDIN_FILENO) < 0))
        return fail_errno(err, "--key-file: open %s", given.key_file);
    cluster->token = prompt_secret("Key: ", err);
    return cluster->token &&
           (*cluster->token ||
            fail(err, CODE_INVALID_ARGUMENT,
                 "no key was given; type it, pipe it in, or give --key-file FILE"));
}

static endpoint *describe_login(const char *url, GError **err)
{
    g_autoptr(endpoint) cluster = g_new0(endpoint, 1);
    g_autoptr(saved) all = saved_read(err);

    if (!all || !name_cluster(cluster, url, err) || !read_ca(cluster, err) ||
        !inherit(cluster, all, err) || !read_key(cluster, err))
        return NULL;
    return g_steal_pointer(&cluster);
}

static bool login(struct invocation *call, GError **err)
{
    const char *url = command_operand(call, "URL", err);
    endpoint *cluster = url ? describe_login(url, err) : NULL;
    g_autoptr(client) api = client_new(cluster, err);
    g_autoptr(PbKey) key = ask_who(api, err);
    g_autoptr(saved) all = key ? saved_edit(err) : NULL;

    if (!cluster || !all || !inherit(cluster, all, err))
        return false;
    saved_put(all, cluster);
    saved_set_current(all, cluster->name);
    if (!saved_write(all, err))
        return false;
    warn_if_overridden(cluster->name);
    print_identity(call->json, cluster, key);
    return true;
}

const struct command login_command = {
    .name = "login",
    .summary = "Check a key, save it for a cluster, and make that cluster the current one",
    .usage = "URL [OPTIONS]",
    .example = "paddock login https://paddock.example.com:7443 --name prod --ca ca.crt < key.txt",
    .options = { login_options },
    .takes_operand = true,
    .no_cluster = true,
    .run = login,
};

static bool check_saved(const saved *all, const char *name, GError **err)
{
    g_autoptr(endpoint) found = saved_get(all, name, err);

    return found != NULL;
}

static bool save_and_report(const struct invocation *call, const saved *all, GError **err)
{
    if (!saved_write(all, err))
        return false;
    warn_if_overridden(saved_current(all));
    if (call->json)
        print_json(json_pack("{ss}", "current", saved_current(all)));
    else
        print_line("The current cluster is %s", saved_current(all));
    return true;
}

static bool logout(struct invocation *call, GError **err)
{
    struct choice choice = { call->operand };

    if (!choice.name && !endpoint_choice(&choice, err))
        return false;
    if (!choice.name || g_str_equal(choice.name, LOCAL_CLUSTER))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "that cluster has no saved key; name one from `paddock cluster list`");
    g_autoptr(saved) all = saved_edit(err);
    if (!all || !check_saved(all, choice.name, err))
        return false;
    saved_remove(all, choice.name);
    return save_and_report(call, all, err);
}

const struct command logout_command = {
    .name = "logout",
    .summary = "Forget a saved cluster and its key, which is not revoked",
    .usage = "[CLUSTER] [OPTIONS]",
    .example = "paddock logout prod",
    .takes_operand = true,
    .operand_kind = "CLUSTER",
    .no_cluster = true,
    .run = logout,
};

static bool use(struct invocation *call, GError **err)
{
    const char *name = command_operand(call, "cluster", err);
    g_autoptr(saved) all = name ? saved_edit(err) : NULL;

    if (!all || (!g_str_equal(name, LOCAL_CLUSTER) && !check_saved(all, name, err)))
        return false;
    saved_set_current(all, name);
    return save_and_report(call, all, err);
}

const struct command cluster_use_command = {
    .name = "use",
    .summary = "Make a saved cluster, or \"local\", the current one",
    .usage = "CLUSTER [OPTIONS]",
    .example = "paddock cluster use prod",
    .takes_operand = true,
    .operand_kind = "CLUSTER",
    .no_cluster = true,
    .run = use,
};

static void add_cluster(table *rows, json_t *array, const char *name, const char *where,
                        const char *current)
{
    bool is_current = g_str_equal(name, current);
    const char *kind = g_str_equal(name, LOCAL_CLUSTER) ? "home" : "url";

    table_add(rows, is_current ? "*" : "", name, where, NULL);
    json_array_append_new(
        array, json_pack("{ss ss sb}", "name", name, kind, where, "current", is_current));
}

static bool list(struct invocation *call, GError **err)
{
    g_autoptr(saved) all = saved_read(err);
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) array = json_array();

    if (!all)
        return false;
    g_auto(GStrv) names = saved_names(all);
    table_add(rows, "", "NAME", "WHERE", NULL);
    add_cluster(rows, array, LOCAL_CLUSTER, home_folder(), saved_current(all));
    for (char **name = names; *name; name++) {
        g_autoptr(endpoint) cluster = saved_get(all, *name, NULL);

        if (cluster)
            add_cluster(rows, array, *name, cluster->url, saved_current(all));
    }
    warn_if_overridden(saved_current(all));
    if (call->json)
        print_json(json_incref(array));
    else
        table_show(rows, print_line);
    return true;
}

const struct command cluster_list_command = {
    .name = "list",
    .summary = "List the saved clusters, and mark the current one",
    .usage = "[OPTIONS]",
    .example = "paddock cluster list",
    .no_cluster = true,
    .run = list,
};
