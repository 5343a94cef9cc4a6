#include "api/cli/files/sync.h"

#include "api/cli/options/interrupt.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "common/tree/path.h"

#define MANIFESTS_MAX 1000
#define LEFT_SHOWN_MAX 10

static struct {
    char *path;
    char *folder;
    gboolean fetch_only;
    gboolean rescan;
    gboolean unused;
} given;

const GOptionEntry workspace_options[] = {
    OPTION_TEXT("workspace", &given.path, "DIR", "Keep this folder in step with the sandbox's own"),
    { 0 },
};

/* Manifests have short names, so those go first if there are too many. */
static int compare_lengths(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)a) - (int)strlen(*(char *const *)b) ?: compare_names(a, b);
}

bool workspace_read_option(char ***manifests, size_t *count, GError **err)
{
    static GPtrArray *names;

    if (!given.path)
        return true;
    if (!(given.folder = workspace_folder(given.path, err)))
        return false;
    scoped_fd int fd = open(given.folder, O_PATH | O_CLOEXEC);
    if (!(names = folder_names(fd)))
        return fail_file(err, "list", given.folder);
    for (unsigned i = names->len; i > 0; i--)
        if (!g_str_is_ascii(names->pdata[i - 1]) || *(char *)names->pdata[i - 1] == '.')
            g_ptr_array_remove_index_fast(names, i - 1);
    g_ptr_array_sort(names, compare_lengths);
    *manifests = (char **)names->pdata;
    *count = MIN(names->len, MANIFESTS_MAX);
    return true;
}

const char *workspace_given(void)
{
    return given.folder;
}

static char **sorted_left(const sync_report *report)
{
    unsigned count;
    char **paths = (char **)g_hash_table_get_keys_as_array(report->left, &count);

    qsort(paths, count, sizeof *paths, compare_names);
    return paths;
}

static void say_left(const sync_report *report)
{
    g_autofree char **paths = sorted_left(report);
    unsigned count = g_hash_table_size(report->left);

    paths[MIN(count, LEFT_SHOWN_MAX)] = NULL;
    g_autofree char *some = g_strjoinv(", ", paths);
    say("ignored, and so left in the sandbox: %s%s", some,
        count > LEFT_SHOWN_MAX ? cell(" and %u more", count - LEFT_SHOWN_MAX) : "");
}

bool sync_and_say(client *api, workspace *space, char *sandbox_id, enum sync_flags flags,
                  sync_report *report, GError **err)
{
    struct peer peer = peer_of(api, sandbox_id);
    unsigned notes = report->notes->len;
    unsigned left = g_hash_table_size(report->left);
    bool ok = workspace_sync(space, &peer, flags, report, err);

    say_progress_end();
    for (; notes < report->notes->len; notes++)
        say("%s", (char *)report->notes->pdata[notes]);
    if (g_hash_table_size(report->left) > left)
        say_left(report);
    return ok;
}

static json_t *json_texts(char **texts, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts[i], -1);

        json_array_append_new(array, json_string(valid));
    }
    return array;
}

json_t *sync_report_json(const sync_report *report)
{
    g_autofree char **left = sorted_left(report);

    return json_pack("{si si si si so so}", "sent", report->sent, "fetched", report->fetched,
                     "removed_there", report->removed_there, "removed_here", report->removed_here,
                     "left", json_texts(left, g_hash_table_size(report->left)), "notes",
                     json_texts((char **)report->notes->pdata, report->notes->len));
}

bool workspace_fill(client *api, const PbSandbox *sandbox, bool created, GError **err)
{
    if (!given.folder)
        return true;
    g_autoptr(workspace) space = workspace_open(sandbox, given.folder, created);
    g_autoptr(sync_report) report = sync_report_new();
    return sync_and_say(api, space, sandbox->id, SYNC_PUSH, report, err) ||
           fail_within(err, "sandbox %s exists, but needs a `paddock sync`: ", sandbox->id);
}

bool workspace_fetch(client *api, char *sandbox_id, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    if (!workspace_may_exist(sandbox_id))
        return true;
    request.sandbox = sandbox_id;
    g_autoptr(PbSandbox) sandbox = client_call(api, METHOD_GET_SANDBOX, &request, err);
    g_autoptr(workspace) space = sandbox ? workspace_open(sandbox, NULL, false) : NULL;
    g_autoptr(sync_report) report = sync_report_new();
    return (space && sync_and_say(api, space, sandbox_id, 0, report, err)) ||
           fail_within(err, "fetch the changes with `paddock sync %s`: ", sandbox_id);
}

static const GOptionEntry options[] = {
    OPTION_FLAG("fetch-only", &given.fetch_only, "Send nothing to the sandbox"),
    OPTION_FLAG("rescan", &given.rescan, "Have the sandbox look at every file again"),
    OPTION_FLAG("new", &given.unused, "The sandbox is unused, so leave its template's files there"),
    { 0 },
};

static PbSandbox *find_sandbox(const struct invocation *call, client *api, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    g_autofree char *here = realpath(".", NULL);
    g_autofree char *last = workspace_last_sandbox(given.folder ?: here ?: "");

    if (!read_target(call, &request.sandbox, err))
        return NULL;
    if (!request.sandbox && !(request.sandbox = last)) {
        fail(err, CODE_INVALID_ARGUMENT,
             "no sandbox was named, and %s has not been a workspace; give --name NAME or an id",
             given.folder ?: "this folder");
        return NULL;
    }
    return client_call(api, METHOD_GET_SANDBOX, &request, err);
}

static bool find_and_sync(void *arg, GError **err)
{
    const struct invocation *call = arg;

    if (given.path && !(given.folder = workspace_folder(given.path, err)))
        return false;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbSandbox) sandbox = api ? find_sandbox(call, api, err) : NULL;
    if (!sandbox)
        return false;
    g_autoptr(workspace) space = workspace_open(sandbox, given.folder, given.unused);
    g_autoptr(sync_report) report = sync_report_new();
    enum sync_flags flags =
        SYNC_NAME_LEFT | (given.fetch_only ? 0 : SYNC_PUSH) | (given.rescan ? SYNC_RESCAN : 0);
    bool ok = sync_and_say(api, space, sandbox->id, flags, report, err);
    if (ok && call->json)
        print_json(sync_report_json(report));
    else if (ok)
        print_line("fetched %u, removed %u here; sent %u, removed %u there", report->fetched,
                   report->removed_here, report->sent, report->removed_there);
    return ok;
}

static bool sync_now(struct invocation *call, GError **err)
{
    return run_interruptibly(find_and_sync, call, err) || end_if_interrupted(call, err);
}

const struct command sync_command = {
    .name = "sync",
    .summary = "Fetch a sandbox's changes to its workspace, and send it yours",
    .usage = "[--name NAME | ID] [OPTIONS]",
    .example = "paddock sync --name build",
    .options = { name_options, workspace_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = sync_now,
};
