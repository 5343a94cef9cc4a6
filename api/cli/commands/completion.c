/* completion: a bash script, which asks this command for the words that may come next. */
#include "api/cli/client/saved.h"
#include "api/cli/logins/record.h"
#include "api/cli/options/help.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/processes/processes.h"
#include "api/cli/tasks/record.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"
#include "common/loop/fiber.h"

#define LOOKUP_MS 1000
#define SANDBOX_NAME "SANDBOX NAME"

extern const char completion_script[];

static void offer(const char *word, const char *typed)
{
    if (*word && g_str_has_prefix(word, typed))
        print_line("%s", word);
}

/* What the cluster can list, by the name that help gives to such a value. */
static const struct kind {
    const char *name;
    enum method_id method;
    size_t word; /* where an item holds it */
} kinds[] = {
    { "SANDBOX", METHOD_LIST_SANDBOXES, offsetof(PbSandbox, id) },
    { SANDBOX_NAME, METHOD_LIST_SANDBOXES, offsetof(PbSandbox, name) },
    { "TEMPLATE", METHOD_LIST_TEMPLATES, offsetof(PbTemplate, name) },
    { "TEMPLATE", METHOD_LIST_SNAPSHOTS, offsetof(PbSnapshot, name) },
    { "SNAPSHOT", METHOD_LIST_SNAPSHOTS, offsetof(PbSnapshot, name) },
    { "VOLUME", METHOD_LIST_VOLUMES, offsetof(PbVolume, name) },
    { "GRANT", METHOD_LIST_GRANTS, offsetof(PbGrant, name) },
    { "PROFILE", METHOD_LIST_PROFILES, offsetof(PbNetworkPolicy, profile) },
    { "PROCESS", METHOD_LIST_PROCESSES, offsetof(PbProcess, id) },
    { "TENANT", METHOD_LIST_TENANTS, offsetof(PbTenant, name) },
    { "NODE", METHOD_LIST_NODES, offsetof(PbNode, name) },
};

static void offer_each(char **words, const char *typed)
{
    for (; words && *words; words++)
        offer(*words, typed);
}

static void offer_listed(const struct kind *kind, const char *typed)
{
    g_auto(fiber_scope) limit = fiber_limit(LOOKUP_MS);
    g_autoptr(GPtrArray) all = kind->method == METHOD_LIST_PROCESSES ? processes_list(NULL, NULL)
                                                                     : list_all(kind->method, NULL);

    for (unsigned i = 0; all && i < all->len; i++)
        offer(G_STRUCT_MEMBER(char *, all->pdata[i], kind->word), typed);
}

static void offer_values(const char *kind, const char *typed)
{
    if (g_str_equal(kind, "CLUSTER")) {
        g_autoptr(saved) all = saved_read(NULL);
        g_auto(GStrv) names = all ? saved_names(all) : NULL;

        offer_each(names, typed);
        offer(LOCAL_CLUSTER, typed);
    } else if (g_str_equal(kind, "TASK")) {
        g_autoptr(repo) here = repo_find(NULL);
        g_autoptr(GPtrArray) all = here ? tasks_read(here, NULL) : NULL;

        for (unsigned i = 0; all && i < all->len; i++)
            offer(((task *)all->pdata[i])->name, typed);
    } else if (g_str_equal(kind, "LOGIN")) {
        g_autoptr(GPtrArray) names = login_names();

        for (unsigned i = 0; i < names->len; i++)
            offer(names->pdata[i], typed);
    } else if (strchr(kind, '|')) {
        g_auto(GStrv) choices = g_strsplit(kind, "|", -1);

        offer_each(choices, typed);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kind, kinds[i].name))
            offer_listed(&kinds[i], typed);
}

/* NULL unless the word is an option that takes a value. */
static const char *kind_after(const struct command *command, const char *word)
{
    g_autofree GOptionEntry *options = command_options(command);

    for (const GOptionEntry *option = options; option->long_name; option++)
        if (g_str_has_prefix(word, "--") && g_str_equal(word + 2, option->long_name))
            return option->arg_data == name_options->arg_data ? SANDBOX_NAME
                                                              : option->arg_description;
    return NULL;
}

/* The last word is the one being typed. */
static void complete(char **words)
{
    const struct command *command = &paddock_command;
    const char *previous = "";

    for (; words[1]; previous = *words++) {
        if (g_str_equal(*words, "--"))
            return;
        if (g_str_equal(previous, "--cluster"))
            endpoint_choose(*words);
        else
            command = command_find(command, *words) ?: command;
    }
    const char *kind = kind_after(command, previous)
                           ?: **words == '-' ? NULL
                                             : command->operand_kind;
    if (kind) {
        offer_values(kind, *words);
    } else {
        g_auto(GStrv) known = help_words(command);

        offer_each(known, *words);
    }
}

static bool completion(struct invocation *call, GError **err)
{
    if (call->operand && !g_str_equal(call->operand, "bash"))
        return fail(err, CODE_INVALID_ARGUMENT, "there is no completion for \"%s\", only for bash",
                    call->operand);
    if (call->rest && *call->rest)
        complete(call->rest);
    else if (call->json)
        print_json(json_pack("{ss}", "bash", completion_script));
    else
        print_exact(completion_script);
    return true;
}

const struct command completion_command = {
    .name = "completion",
    .summary = "Print a script that completes commands, options and names in bash",
    .usage = "[bash]",
    .example = "source <(paddock completion)",
    .takes_operand = true,
    .takes_rest = true,
    .no_cluster = true,
    .run = completion,
};
