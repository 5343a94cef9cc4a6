#include "api/cli/files/run_files.h"

#include "api/cli/base/stdio.h"
#include "api/cli/options/sandbox.h"
#include "common/tree/path.h"

static struct {
    char **write;
    char **read;
} given;

/* A process runs one command. */
static struct {
    workspace *space;
    PbSandbox *sandbox;
    sync_report *report;
    bool owed; /* the command may have changed files that are not here yet */
    bool failed;
} run;

const GOptionEntry run_file_options[] = {
    OPTION_LIST("write", &given.write, "PATH=CONTENT", "Write this file before the command"),
    OPTION_LIST("read", &given.read, "PATH", "Print this file after the command"),
    { 0 },
};

static bool read_writes(PbRunRequest *request, GError **err)
{
    static PbFileContent **files;

    request->n_write = given.write ? g_strv_length(given.write) : 0;
    request->write = files = g_new0(PbFileContent *, request->n_write);
    for (size_t i = 0; i < request->n_write; i++) {
        char *equals = strchr(given.write[i], '=');

        if (!equals || equals == given.write[i])
            return fail(
                err, CODE_INVALID_ARGUMENT,
                "--write: \"%.200s\" is not PATH=CONTENT; for a local file use `paddock cp`",
                given.write[i]);
        *equals = '\0';
        files[i] = g_new(PbFileContent, 1);
        *files[i] = (PbFileContent)PB_INIT(FileContent);
        files[i]->path = given.write[i];
        files[i]->content_case = PB_FILE_CONTENT_DATA;
        files[i]->data = bytes_of(equals + 1);
    }
    return true;
}

bool run_files_prepare(PbRunRequest *request, bool ephemeral, GError **err)
{
    if (!read_writes(request, err) ||
        !workspace_read_option(&request->manifests, &request->n_manifests, err))
        return false;
    if (workspace_given() && ephemeral && request->detach)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "an ephemeral sandbox would be gone before a detached command's changes were "
                    "fetched; use --name in place of --ephemeral");
    WORDS_LEND(request, read, given.read);
    request->hold =
        workspace_given() || (request->sandbox && workspace_may_exist(request->sandbox));
    return true;
}

static bool sync_before(client *api, const PbStarted *started, GError **err)
{
    if (!started->sandbox || (!workspace_given() && !workspace_exists(started->sandbox)))
        return true;
    run.sandbox = pb_copy(started->sandbox);
    run.space = workspace_open(run.sandbox, workspace_given(), started->created);
    run.report = sync_report_new();
    run.owed = sync_and_say(api, run.space, run.sandbox->id, SYNC_PUSH, run.report, err);
    return run.owed || fail_within(err, "the command was not run: ");
}

bool run_files_hold(client *api, const PbRunEvent *event, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (event->event_case == PB_RUN_EVENT_STARTED)
        return sync_before(api, event->started, err);
    if (!run.space)
        return true;
    /* A failure here must not cost the user the command's result. */
    run.owed = !sync_and_say(api, run.space, run.sandbox->id, 0, run.report, &error);
    run.failed |= run.owed;
    if (error)
        say("%s", error->message);
    return true;
}

bool run_files_show(const PbFileContent *file, bool json, GError **err)
{
    ProtobufCBinaryData bytes =
        file->content_case == PB_FILE_CONTENT_TEXT ? bytes_of(file->text) : file->data;

    if (*file->error) {
        say("--read: %s", file->error);
        run.failed = true;
    } else if (!json && given.read && given.read[1]) {
        say("%s:", file->path);
    }
    return json || stdio_write(STDOUT_FILENO, bytes.data, bytes.len, err);
}

void run_files_finish(struct invocation *call, json_t *result)
{
    if (run.owed && run.sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL)
        say("fetch the command's changes with `paddock sync %s`", run.sandbox->id);
    else if (run.owed)
        say("the command's changes were not all fetched before its sandbox ended");
    if (run.failed && !call->status)
        call->status = EXIT_PADDOCK;
    if (run.report && result)
        json_object_set_new(result, "workspace", sync_report_json(run.report));
}
