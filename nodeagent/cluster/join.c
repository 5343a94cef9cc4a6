#include "nodeagent/cluster/join.h"

#include <sys/socket.h>

#include "common/base/config.h"
#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/program.h"
#include "common/daemon/log.h"
#include "common/http/address.h"
#include "common/pki/certificate.h"
#include "common/pki/token.h"
#include "common/rpc/client.h"

#define GROUP "node"
#define USUAL_CONFIG "/etc/paddock/node.conf"
#define NODE_PORT 7447
#define ENROL_MS 60000
#define RETRY_MS 1000
/* In the identity's folder: the hash of the token that it came from. */
#define TOKEN_FILE "joined"

extern const char node_reference[];

static struct {
    char *token, *config, *name, *listen, *store;
    gboolean no_serve;
} given;

static const GOptionEntry options[] = {
    { "join", 0, 0, G_OPTION_ARG_FILENAME, &given.token, "From `paddock node token`", "TOKEN" },
    { "config", 0, 0, G_OPTION_ARG_FILENAME, &given.config,
      "The file to write or complete (" USUAL_CONFIG ")", "FILE" },
    { "name", 0, 0, G_OPTION_ARG_FILENAME, &given.name, "The node's name (the host's)", "NAME" },
    { "listen", 0, 0, G_OPTION_ARG_FILENAME, &given.listen,
      "Where API servers reach it (the address that leads to the API, port 7447)", "HOST:PORT" },
    { "store", 0, 0, G_OPTION_ARG_FILENAME, &given.store,
      "The cluster's store (the schedulers', if that is on S3)", "WHERE" },
    { "no-serve", 0, 0, G_OPTION_ARG_NONE, &given.no_serve,
      "Exit once it has joined, for systemd to start it", NULL },
    { 0 },
};

typedef struct {
    PbJoinToken *token;
    GKeyFile *config;
    char *folder; /* of the identity */
    char *name;
} joining;

static void joining_clear(joining *self)
{
    pb_free(self->token);
    g_key_file_unref(self->config);
    g_free(self->folder);
    g_free(self->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(joining, joining_clear)

static char *setting(const joining *self, const char *key, const char *usual)
{
    if (!g_key_file_has_key(self->config, GROUP, key, NULL))
        g_key_file_set_string(self->config, GROUP, key, usual);
    return g_strchomp(g_key_file_get_string(self->config, GROUP, key, NULL) ?: g_strdup(usual));
}

/* Connecting a datagram socket sends nothing, and has the kernel choose our end's address. */
static char *address_towards(const char *url, GError **err)
{
    g_autofree char *host = NULL;
    int port;

    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, err))
        return NULL;
    g_autoptr(addresses) api = address_resolve(host, NODE_PORT, err);
    if (!api)
        return NULL;
    scoped_fd int probe = socket(api->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (connect(probe, api->ai_addr, api->ai_addrlen) < 0) {
        fail_errno(err, "find a route to %s", host);
        return NULL;
    }
    g_autofree char *ours = address_of_socket(probe);
    *strrchr(ours, ':') = '\0';
    return g_strdup_printf("%s:%d", ours, NODE_PORT);
}

static bool complete_config(joining *self, GError **err)
{
    g_autofree char *beside = g_path_get_dirname(given.config);
    g_autofree char *folder = g_canonicalize_filename("node-identity", beside);
    g_autofree char *listen = g_strdup(given.listen);

    if (g_file_test(given.config, G_FILE_TEST_EXISTS) &&
        !config_load(self->config, given.config, err))
        return false;
    if (!listen && !(listen = g_key_file_get_string(self->config, GROUP, "listen", NULL)) &&
        !(listen = address_towards(self->token->url, err)))
        return false;
    g_key_file_set_string(self->config, GROUP, "listen", g_strchomp(listen));
    if (given.store)
        g_key_file_set_string(self->config, GROUP, "store", given.store);
    self->folder = setting(self, "identity", folder);
    g_free(setting(self, "state", "/var/lib/paddock/node"));
    g_free(setting(self, "images", DEFAULT_IMAGES));
    return address_check("listen", listen, err) &&
           ((g_mkdir_with_parents(beside, 0755) == 0 &&
             g_mkdir_with_parents(self->folder, 0700) == 0) ||
            fail_errno(err, "make the folder %s", self->folder));
}

bool address_check(const char *key, const char *address, GError **err)
{
    g_autoptr(addresses) parsed = address_parse(address, err);
    char host[NI_MAXHOST] = "";

    if (!parsed)
        return fail_within(err, "%s: ", key);
    getnameinfo(parsed->ai_addr, parsed->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return host[strspn(host, "0.:")] ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: API servers call a node at this address, so %s will not do; give one of "
                "the machine's own",
                key, address);
}

static bool is_its_authority(const joining *self, const char *ca)
{
    g_autofree char *fingerprint = certificate_fingerprint(ca, NULL);

    return g_strcmp0(fingerprint, self->token->authority) == 0;
}

static bool choose_name(joining *self, const identity *kept, GError **err)
{
    g_autofree char *host = g_ascii_strdown(g_get_host_name(), -1);
    g_autofree char *had = kept ? g_strndup(kept->name, strcspn(kept->name, ".")) : NULL;

    host[strcspn(host, ".")] = '\0';
    self->name = g_strdup(given.name ?: *self->token->name ? self->token->name : had ?: host);
    if (kept && (!is_its_authority(self, kept->ca) || g_strcmp0(had, self->name) != 0))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "this machine is already the node %s%s; to start afresh, remove that node, and "
                    "then move away %s and its state folder",
                    had, is_its_authority(self, kept->ca) ? "" : " of another cluster",
                    self->folder);
    return node_name_check(self->name, err) || fail_within(err, "--name: ");
}

static PbEnrolNodeResponse *ask(const joining *self, const char *key, GError **err)
{
    const PbJoinToken *token = self->token;
    g_auto(fiber_scope) limit = fiber_limit(ENROL_MS);
    g_autofree char *bearer = g_strconcat("Bearer ", token->secret, NULL);
    g_autofree char *signing_request = request_new(key, err);
    const struct rpc_client_config to = { token->url, .ca = *token->ca ? token->ca : NULL };
    g_autoptr(rpc_client) api = signing_request ? rpc_client_new(&to, err) : NULL;
    PbEnrolNodeRequest request = PB_INIT(EnrolNodeRequest);
    PbEnrolNodeResponse *reply = NULL;

    request.name = self->name;
    request.signing_request = signing_request;
    for (bool again = api != NULL; again;) {
        g_autoptr(GError) error = NULL;
        g_autoptr(stream) call = rpc_open(
            api, METHOD_ENROL_NODE, (const char *[]){ "authorization", bearer, NULL }, &error);

        reply = call ? stream_unary(call, &request, PB_TYPE(EnrolNodeResponse), &error) : NULL;
        /* A whole rack may be joining at once. */
        again = error_code(error) == CODE_RESOURCE_EXHAUSTED && fiber_sleep(RETRY_MS, NULL);
        if (error && !again)
            fail_with(err, error);
    }
    return reply;
}

/* The key is saved before it is shown, or a crash could leave our name with a key that is gone. */
static PbEnrolNodeResponse *ask_with_key(const joining *self, char **key, GError **err)
{
    g_autofree char *path = g_build_filename(self->folder, IDENTITY_KEY_FILE, NULL);
    g_autoptr(GError) error = NULL;

    if (g_file_get_contents(path, key, NULL, NULL)) {
        PbEnrolNodeResponse *reply = ask(self, *key, &error);

        if (error_code(error) != CODE_PERMISSION_DENIED) {
            if (error)
                fail_with(err, error);
            return reply;
        }
        log_info("this machine's key was removed from the cluster, so it gets a new one");
    }
    g_free(*key);
    *key = key_new();
    return file_replace(path, *key, -1, 0600, err) ? ask(self, *key, err) : NULL;
}

static bool enrol(const joining *self, GError **err)
{
    g_autofree char *key = NULL;
    g_autoptr(PbEnrolNodeResponse) reply = ask_with_key(self, &key, err);
    g_autoptr(GString) urls = g_string_new(NULL);

    if (!reply)
        return fail_within(err, "join through %s: ", self->token->url);
    if (!is_its_authority(self, reply->ca))
        return fail(err, CODE_FAILED_PRECONDITION, "%s is not the cluster that made the token",
                    self->token->url);
    for (size_t i = 0; i < reply->n_schedulers; i++)
        g_string_append_printf(urls, "%s%s", i ? " " : "", reply->schedulers[i]);
    g_key_file_set_string(self->config, GROUP, "schedulers", urls->str);
    if (*reply->store)
        g_free(setting(self, "store", reply->store));
    log_info("joined as the node %s", self->name);
    return identity_save(&(identity){ reply->ca, reply->certificate, key }, self->folder, err);
}

static bool join(GError **err)
{
    g_auto(joining) self = { token_parse(given.token, err), g_key_file_new() };

    if (!self.token || !complete_config(&self, err))
        return false;
    g_autoptr(identity) kept = identity_load(self.folder, NULL);
    g_autofree char *mark = g_build_filename(self.folder, TOKEN_FILE, NULL);
    g_autofree char *hash = secret_hash(self.token->secret);
    g_autofree char *last_hash = NULL;

    /* The same command must work again after the token has expired, and while the API is down. */
    bool joined = kept && g_file_get_contents(mark, &last_hash, NULL, NULL) &&
                  g_str_equal(last_hash, hash) &&
                  g_key_file_has_key(self.config, GROUP, "schedulers", NULL);
    if (!choose_name(&self, kept, err) || (!joined && !enrol(&self, err)))
        return false;
    g_autofree char *text = g_key_file_to_data(self.config, NULL, NULL);
    bool is_new = !g_file_test(given.config, G_FILE_TEST_EXISTS);
    g_autofree char *annotated = is_new ? config_annotate(text, node_reference) : NULL;
    return file_replace(given.config, annotated ?: text, -1, 0644, err) &&
           file_replace(mark, hash, -1, 0600, err);
}

static bool read_options(char **argv, GError **err)
{
    g_autoptr(GOptionContext) context = g_option_context_new("--join TOKEN");
    g_auto(GStrv) words = g_strdupv(argv);

    g_option_context_set_summary(context, "Enrols this machine in a cluster, and then serves.");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse_strv(context, &words, err))
        return false;
    given.config = g_canonicalize_filename(given.config ?: USUAL_CONFIG, NULL);
    if (words[1] || !given.token)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "usage: paddock-node --join TOKEN [--config FILE] [--name NAME] "
                    "[--listen HOST:PORT] [--store WHERE] [--no-serve]");
    return geteuid() == 0 ||
           fail(err, CODE_PERMISSION_DENIED, "a node needs root; run it with sudo");
}

static int join_and_serve(void *arg)
{
    char **argv = arg;
    g_autoptr(GError) error = NULL;
    g_autofree char *program = program_path("paddock-node");

    if (read_options(argv, &error) && join(&error)) {
        if (given.no_serve)
            return EXIT_SUCCESS;
        execl(program, argv[0], "--config", given.config, NULL);
        fail_errno(&error, "start %s", program);
    }
    log_error("%s", error->message);
    return EXIT_FAILURE;
}

void join_if_asked(char **argv)
{
    for (char **word = argv; *word; word++)
        if (g_str_equal(*word, "--join") || g_str_has_prefix(*word, "--join="))
            exit(fiber_main(join_and_serve, argv));
}
