/* project init: a first project file, from the manifests at the top of the working tree. */
#include "api/cli/agents/agents.h"
#include "api/cli/base/values.h"
#include "api/cli/options/command.h"
#include "api/cli/projects/project.h"
#include "common/base/fd.h"
#include "common/json/json.h"
#include "common/tree/path.h"

#define PREPARE_FILE ".paddock/prepare.sh"
#define APT(packages) "sudo apt-get update && sudo apt-get install -y " packages

static char *template;

static const GOptionEntry options[] = {
    OPTION_TEXT("template", &template, "TEMPLATE",
                "What its tasks start from (" AGENTS_TEMPLATE ")"),
    { 0 },
};

/* Of the rows that share a cache, the first whose file is there counts. */
static const struct toolchain {
    const char *file, *bundle, *cache, *line;
    const char *program, *install; /* if a template may lack it */
} toolchains[] = {
    { "package-lock.json", "npm", "npm", "npm ci" },
    { "package.json", "npm", "npm", "npm install" },
    { "requirements.txt", "pypi", "pip", "pip install -r requirements.txt" },
    { "pyproject.toml", "pypi", "pip", "pip install -e ." },
    { "go.mod", "go", "go", "go mod download", "go", APT("golang-go") },
    { "Cargo.toml", "cargo", "cargo", "cargo fetch", "cargo", APT("cargo") },
};

static bool has_word(const GString *list, const char *word)
{
    return strstr(cell(", %s,", list->str), cell(", %s,", word));
}

static void add_word(GString *list, const char *word)
{
    if (!has_word(list, word))
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", word);
}

static bool write_new(const repo *in, const char *name, const char *text, int mode, GError **err)
{
    scoped_fd int top = open(in->top, O_PATH | O_CLOEXEC);
    scoped_fd int folder = make_folders(open_beneath, top, ".paddock");
    scoped_fd int fd =
        folder < 0 ? -1
                   : openat(folder, tree_name(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    return (fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text)) ||
           fail_errno(err, "write %s", name);
}

static bool write_files(const repo *in, const char *base, GError **err)
{
    g_autoptr(GString) bundles = g_string_new(NULL);
    g_autoptr(GString) caches = g_string_new(NULL);
    g_autoptr(GString) script = g_string_new(
        "#!/bin/sh\n# Runs in the sandbox's checkout, before any agent does.\nset -e\n");
    g_autoptr(json_t) name = json_string(base);

    if (!name)
        return fail(err, CODE_INVALID_ARGUMENT, "--template: it is not UTF-8 text");
    g_autofree char *quoted = json_dumps(name, JSON_ENCODE_ANY);
    for (const struct toolchain *each = toolchains; each < toolchains + G_N_ELEMENTS(toolchains);
         each++) {
        if (!g_file_test(cell("%s/%s", in->top, each->file), G_FILE_TEST_EXISTS) ||
            has_word(caches, each->cache))
            continue;
        add_word(bundles, each->bundle);
        add_word(caches, each->cache);
        if (each->program) {
            add_word(bundles, "debian");
            g_string_append_printf(script, "command -v %s || { %s; }\n", each->program,
                                   each->install);
        }
        g_string_append_printf(script, "%s\n", each->line);
    }
    const char *text =
        cell("# For `paddock run --task`. After a change, run `paddock project trust`.\n"
             "version: 1\ntemplate: %s\nnetwork:\n  bundles: [%s]\n  domains: []\ngrants: []\n"
             "caches: [%s]\nprepare: " PREPARE_FILE "\n",
             quoted, bundles->str, caches->str);
    return (g_file_test(cell("%s/" PREPARE_FILE, in->top), G_FILE_TEST_EXISTS) ||
            write_new(in, PREPARE_FILE, script->str, 0777, err)) &&
           write_new(in, PROJECT_FILE, text, 0666, err);
}

static bool init(struct invocation *call, GError **err)
{
    char *base = AGENTS_TEMPLATE;
    g_autoptr(repo) here = parse_text("--template", template, &base, err) ? repo_find(err) : NULL;

    if (!here)
        return false;
    if (project_exists(here))
        return fail(err, CODE_ALREADY_EXISTS, "%s has a " PROJECT_FILE " already; edit that",
                    here->top);
    if (!write_files(here, base, err))
        return false;
    say("edit it and " PREPARE_FILE ", then run `paddock project trust`");
    if (call->json)
        print_json(json_pack("{ss ss}", "file", PROJECT_FILE, "prepare", PREPARE_FILE));
    else
        print_line("%s/" PROJECT_FILE, here->top);
    return true;
}

const struct command project_init_command = {
    .name = "init",
    .summary = "Write a project file and a prepare script that suit this repository",
    .usage = "[--template TEMPLATE]",
    .example = "paddock project init",
    .options = { options },
    .no_cluster = true,
    .run = init,
};
