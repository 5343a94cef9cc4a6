/* What users write: policy documents, projects, rules for tools, networks and grants, and images.
 */
#include "api/cli/projects/caches.h"
#include "api/cli/projects/project.h"
#include "api/tools/rules.h"
#include "common/grant/rules.h"
#include "common/network/policy.h"
#include "common/network/rules.h"
#include "common/policy/decide.h"
#include "common/templates/reference.h"
#include "tests/fuzz/fuzz.h"

/* caches.c names these, and reading a project calls neither. */
const char *repo_mark(const repo *self)
{
    g_assert_not_reached();
}

void *client_call_paced(client *self, enum method_id method, const void *request, GError **err)
{
    g_assert_not_reached();
}

static char **lines_of(GBytes *input)
{
    g_autofree char *text = text_of(input);

    return g_strsplit(text, "\n", -1);
}

static void check_refusal(const GError *error)
{
    g_assert(g_str_has_prefix(error->message, "line "));
    g_assert(g_utf8_validate(error->message, -1, NULL));
}

/* It is refused with a line, or else it decides. */
static void read_document(GBytes *input)
{
    g_autofree char *text = text_of(input);
    g_autoptr(GError) error = NULL;
    struct facts facts = { 0 };

    if (strlen(text) > CHARTER_BYTES_MAX)
        return;
    g_autoptr(charter) read = charter_read(text, &error);
    if (!read) {
        check_refusal(error);
        return;
    }
    facts_set_code(&facts, text, "", false, false);
    facts.context = read->source;
    g_assert(charter_decide(read, &facts, &(struct budget){ 1000 }).reason);
}

/* A project's file, and one called "named". A refusal says where the fault is. */
static void read_project(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autofree char *path = scratch_file(PROJECT_FILE, pieces->pdata[0]);
    const repo in = { (char *)scratch_folder() };
    g_autoptr(GError) error = NULL;

    g_free(scratch_file("named", pieces->pdata[pieces->len - 1]));
    g_autoptr(project) read = project_read(&in, &error);
    if (!read) {
        g_assert(g_str_has_prefix(error->message, PROJECT_FILE ": line ") ||
                 g_str_has_prefix(error->message, path));
        return;
    }
    for (unsigned i = 0; i < read->services->len; i++)
        g_assert(g_uri_is_valid(service_url(read->services->pdata[i]), G_URI_FLAGS_NONE, NULL));
}

static tool_rules *read_tools(const char *text, GError **err)
{
    static char *remotes[] = { "origin", NULL };
    static const struct tool_scope scope = { "task", remotes };

    return tool_rules_read(text, &scope, err);
}

/* A word a line, the tool's name first. */
static GStrv permit(const tool_rules *all, GBytes *command)
{
    g_auto(GStrv) words = lines_of(command);
    const struct tool *tool = *words ? tool_rules_find(all, *words) : NULL;

    return tool ? tool_permit(tool, words + 1, g_strv_length(words + 1), &(bool){ 0 }, NULL) : NULL;
}

/* Rules, and then commands. */
static void read_tool_rules(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autofree char *text = text_of(pieces->pdata[0]);
    g_autoptr(GError) error = NULL;
    g_autoptr(tool_rules) all = read_tools(text, &error);

    if (!all)
        check_refusal(error);
    for (unsigned i = 1; all && i < pieces->len; i++)
        g_strfreev(permit(all, pieces->pdata[i]));
}

/* Under the shipped rules, a push only adds to the task's own branch. */
static void read_command(GBytes *input)
{
    static tool_rules *shipped;

    shipped = shipped ?: read_tools(shipped_tool_rules, NULL);
    g_auto(GStrv) argv = permit(shipped, input);
    char **word = argv;

    if (!argv || !g_str_equal(*argv, "git"))
        return;
    while (*word && !g_str_equal(*word, "push") && !g_str_equal(*word, "ls-remote"))
        word++;
    g_assert(*word);
    for (bool pushes = g_str_equal(*word, "push"); *++word;) {
        g_assert(!g_str_has_prefix(*word, "--force") && !g_str_has_prefix(*word, "--upload-pack"));
        g_assert(!pushes || g_str_has_prefix(*word, "--") || g_str_equal(*word, "origin") ||
                 g_str_equal(*word, "refs/heads/task:refs/heads/task"));
    }
}

/* An entry a line. Each has one spelling, and a list covers its own entries. */
static void read_network(GBytes *input)
{
    g_auto(GStrv) lines = lines_of(input);
    g_autoptr(rules) list = rules_new(lines, g_strv_length(lines), BARE_IS_WEB, NULL);

    for (char **line = lines; *line; line++) {
        g_autofree char *once = policy_entry_canonical(*line, NULL);
        g_autofree char *twice = once ? policy_entry_canonical(once, NULL) : NULL;
        struct net_entry entry;

        g_assert_cmpstr(once, ==, twice);
        g_assert(!list || (entry_parse(once, &entry, NULL) && rules_cover(list, &entry)));
    }
}

/* A rule, and then paths. What a rule allows, the same rule denies if it starts with deny. */
static void read_grant(GBytes *input)
{
    g_auto(GStrv) lines = lines_of(input);
    g_autofree char *rule = *lines ? rule_canonical(*lines, NULL) : NULL;

    if (!rule)
        return;
    g_autofree char *twice = rule_canonical(rule, NULL);
    g_autofree char *allow = g_strconcat("allow", strchr(rule, ' '), NULL);
    g_autofree char *deny = g_strconcat("deny", strchr(rule, ' '), NULL);

    g_assert_cmpstr(rule, ==, twice);
    for (char **path = lines + 1; *path; path++)
        g_assert(rules_judge(&allow, 1, "GET", *path) || rules_judge(&deny, 1, "GET", *path));
}

/* Its long and its short spelling name the same image. */
static void read_reference(GBytes *input)
{
    g_autofree char *text = text_of(input);
    g_autoptr(reference) image = reference_parse(text, NULL);

    for (int i = 0; image && i < 2; i++) {
        g_autoptr(reference) again = reference_parse(i ? image->name : image->full, NULL);

        g_assert_cmpstr(again ? again->full : NULL, ==, image->full);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'p', read_document },   { 'y', read_project },
        { 't', read_tool_rules }, { 'c', read_command },
        { 'n', read_network },    { 'g', read_grant },
        { 'r', read_reference },  { 0 },
    };

    return decode_by_letter(decoders, data, size);
}
