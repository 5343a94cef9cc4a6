/* The project group. */
#include "api/cli/options/interrupt.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/projects/trust.h"
#include "api/cli/projects/warm.h"
#include "api/cli/services/describe.h"
#include "api/cli/views/describe.h"
#include "common/json/json.h"

extern const struct command project_init_command;

static struct {
    char *base;
    gboolean revoke, anew;
} given;

static const GOptionEntry base_options[] = {
    OPTION_TEXT("base", &given.base, "BRANCH", "For tasks that start there (the current branch)"),
    { 0 },
};

static const GOptionEntry trust_options[] = {
    OPTION_FLAG("revoke", &given.revoke, "Stop trusting it"),
    { 0 },
};

static const GOptionEntry warm_options[] = {
    OPTION_FLAG("anew", &given.anew, "Run the prepare script even if nothing has changed"),
    { 0 },
};

static const char *const trust_words[] = {
    [TRUST_NONE] = "no",
    [TRUST_STALE] = "no, it has changed",
    [TRUST_GIVEN] = "yes",
};

static project *read_whole(const repo *here, GError **err)
{
    g_autoptr(project) self = here ? project_read(here, err) : NULL;

    return self && project_find_prompt(self, &(const char *){ NULL }, err) ? g_steal_pointer(&self)
                                                                           : NULL;
}

static void print_standing(bool json, bool trusted, const char *words)
{
    if (json)
        print_json(json_pack("{ss sb}", "file", PROJECT_FILE, "trusted", trusted));
    else
        print_line(PROJECT_FILE " is %s", words);
}

static bool validate(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(project) self = read_whole(here, err);

    if (self)
        print_standing(call->json, trust_of(self) == TRUST_GIVEN, "valid");
    return self != NULL;
}

static bool trust(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(project) self = given.revoke ? NULL : read_whole(here, err);

    if (given.revoke ? !here || !trust_revoke(here, err) : !self || !trust_give(self, err))
        return false;
    print_standing(call->json, !given.revoke, given.revoke ? "not trusted" : "trusted");
    return true;
}

static blueprint *blueprint_for(const struct invocation *call, const project *self, GError **err)
{
    struct checkout checkout = { self->repo };

    if (!branch_resolve(self->repo, given.base ?: "HEAD", &checkout.head, err))
        return NULL;
    /* The snapshot has no branch, so that each task can write its own. */
    checkout.head.name = NULL;
    return blueprint_new(self, agent_find(call->rest), &checkout, err);
}

struct account {
    table *rows;
    json_t *object;
};

static void add_text(struct account *to, const char *label, const char *key, const char *text)
{
    json_object_set_new(to->object, key, json_string(text) ?: json_null());
    if (text)
        table_add(to->rows, label, text, NULL);
}

static void add_list(struct account *to, const char *label, const char *key,
                     const char *const *words)
{
    json_t *array = json_array();

    for (const char *const *word = words; word && *word; word++)
        json_array_append_new(array, json_string(*word));
    describe_each(to->rows, label, (char **)words, json_array_size(array));
    json_object_set_new(to->object, key, array);
}

/* A file that the user is asked to trust. */
static void add_lines(struct account *to, const char *key, const char *text)
{
    g_autofree char *copy = g_strdup(text ?: "");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(copy), "\n", -1);

    add_list(to, "", key, (const char **)lines);
}

static void add_settings(struct account *to, const blueprint *chosen)
{
    const PbSettings *settings = &chosen->recipe->settings;

    describe_recipe(to->rows, settings, NULL);
    if (settings->usual_memory_mib)
        table_add(to->rows, "Memory:", describe_size(settings->usual_memory_mib), NULL);
    json_object_set_new(to->object, "settings", pb_to_json(settings, JSON_PLAIN));
}

/* The rest is of use without a cluster. */
static void add_warmth(struct account *to, blueprint *chosen)
{
    g_autoptr(GError) error = NULL;
    client *api = client_shared(&error);

    if (!api || !blueprint_find_warm(chosen, api, &error))
        say("cannot tell whether it is warm: %s", error->message);
    json_object_set_new(to->object, "warm",
                        error ? json_null() : json_boolean(chosen->warm_commit));
    table_add(to->rows, "Warm:", error ? "unknown" : chosen->warm_commit ? "yes" : "no", NULL);
    add_text(to, "Snapshot:", "snapshot", chosen->warm_commit ? chosen->snapshot : NULL);
    add_text(to, "Its commit:", "warm_commit", chosen->warm_commit);
}

static bool explain(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(project) self = read_whole(here, err);
    g_autoptr(blueprint) chosen = self ? blueprint_for(call, self, err) : NULL;

    if (!chosen)
        return false;
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) object = json_pack("{sb}", "trusted", trust_of(self) == TRUST_GIVEN);
    struct account account = { rows, object };
    const yml *prompt = yml_get(self->root, "prompt_file");

    table_add(rows, "Trusted:", trust_words[trust_of(self)], NULL);
    add_settings(&account, chosen);
    add_list(&account, "Host tools:", "host_tools", (const char **)self->tools.names);
    add_text(&account, "Host rules:", "host_rules", self->tools.rules);
    add_lines(&account, "host_rules_text", self->tools.rules_text);
    describe_services(rows, self->services);
    json_object_set_new(object, "services", services_to_json(self->services));
    add_list(&account, "Caches:", "caches", (const char **)self->caches);
    add_text(&account, "Prompt file:", "prompt_file", prompt ? prompt->text : NULL);
    add_list(&account, "Watch:", "watch", blueprint_watched(chosen));
    add_warmth(&account, chosen);
    add_text(&account, "Prepare:", "prepare", self->prepare_file);
    add_lines(&account, "script", self->prepare);
    if (call->json)
        print_json(json_incref(object));
    else
        table_show(rows, print_line);
    return true;
}

static bool warm_up(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(project) self = here ? project_read(here, err) : NULL;
    g_autoptr(blueprint) chosen =
        self && trust_check(self, err) ? blueprint_for(call, self, err) : NULL;
    client *api = chosen ? client_shared(err) : NULL;

    if (!api || !warm(chosen, api, given.anew, err))
        return end_if_interrupted(call, err);
    if (call->json)
        print_json(json_pack("{ss ss}", "snapshot", chosen->snapshot, "commit",
                             chosen->checkout.head.commit));
    else
        print_line("%s", chosen->snapshot);
    return true;
}

static const struct command validate_command = {
    .name = "validate",
    .summary = "Check the project file, and the files that it names",
    .usage = "",
    .example = "paddock project validate",
    .no_cluster = true,
    .run = validate,
};

static const struct command trust_command = {
    .name = "trust",
    .summary = "Let the project file take effect, until it or a file that it names changes",
    .usage = "[--revoke]",
    .example = "paddock project trust",
    .options = { trust_options },
    .no_cluster = true,
    .run = trust,
};

static const struct command explain_command = {
    .name = "explain",
    .summary = "Show what the project gives a task once it is trusted, and whether it is warm",
    .usage = "[OPTIONS] [-- AGENT]",
    .example = "paddock project explain --network none",
    .options = { base_options, settings_options, network_options, profile_options },
    .takes_rest = true,
    .run = explain,
};

static const struct command warm_command = {
    .name = "warm",
    .summary = "Run the prepare script once, and keep the result for tasks to start from",
    .usage = "[OPTIONS] [-- AGENT]",
    .example = "paddock project warm --base main",
    .options = { base_options, warm_options, settings_options, network_options, profile_options,
                 wait_options },
    .takes_rest = true,
    .run = warm_up,
};

const struct command project_command = {
    .name = "project",
    .summary = "Set up a repository's tasks with " PROJECT_FILE,
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock project init",
    .commands = COMMANDS(&project_init_command, &validate_command, &trust_command, &explain_command,
                         &warm_command),
};
