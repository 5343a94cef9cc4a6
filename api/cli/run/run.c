/* run: one RunStream call. */
#include "api/cli/run/run.h"

#include <errno.h>
#include <unistd.h>

#include "api/cli/base/place.h"
#include "api/cli/base/stdio.h"
#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/files/run_files.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/processes/processes.h"
#include "api/cli/run/attach.h"
#include "api/cli/tasks/start.h"
#include "api/cli/tools/offer.h"
#include "api/cli/views/describe.h"
#include "common/base/defaults.h"
#include "common/base/language.h"
#include "common/json/json.h"
#include "common/run/collector.h"

static struct {
    char *cmd;
    gboolean ephemeral;
    char *timeout;
    char **env;
    char *workdir;
    char **packages;
    char **ensure;
    char *user, *language, *code_file, *tag;
    gboolean detach, keep_stdin;
} given;

const GOptionEntry run_options[] = {
    OPTION_TEXT("cmd", &given.cmd, "LINE", "Run this line with /bin/sh"),
    OPTION_FLAG("ephemeral", &given.ephemeral, "Use a fresh sandbox, and destroy it afterwards"),
    OPTION_TEXT("timeout", &given.timeout, "SECONDS", "Kill the command after this; 0: never (60)"),
    OPTION_LIST("env", &given.env, "NAME[=VALUE]", "Set a variable for this command"),
    OPTION_TEXT("workdir", &given.workdir, "DIR", "Where this command starts (/workspace)"),
    OPTION_LIST("package", &given.packages, "[pip:|npm:]NAME",
                "Install this first, with only its registry open"),
    OPTION_LIST("ensure", &given.ensure, "LINE", "Run this first, once in the sandbox's life"),
    OPTION_TEXT("user", &given.user, "USER[:GROUP]", "Run as this name or uid"),
    { 0 },
};

static const GOptionEntry options[] = {
    OPTION_TEXT("language", &given.language, LANGUAGE_NAMES, "Take --cmd as code in this language"),
    OPTION_TEXT("code-file", &given.code_file, "FILE", "Take that code from a local file"),
    OPTION_FLAG("detach", &given.detach,
                "Print the process's id once it runs; no timeout unless given"),
    OPTION_TEXT("tag", &given.tag, "TAG", "Let the process be named as NAME/TAG"),
    OPTION_FLAG("keep-stdin", &given.keep_stdin,
                "With --detach: keep its stdin open for `paddock input`"),
    { 0 },
};

struct watch {
    struct invocation *call;
    const PbRunRequest *request;
    collector *collected; /* with --json */
    PbStarted **detached;
    double policy_timeout; /* 0 unless a policy has changed the timeout */
};

static char *session_here(GError **err)
{
    /* A workspace has a sandbox of its own, wherever the command is typed. */
    g_autofree char *folder =
        workspace_given() ? g_strconcat("workspace ", workspace_given(), NULL) : getcwd(NULL, 0);

    if (!folder) {
        fail(err, CODE_FAILED_PRECONDITION,
             "find the current folder: %s; move to another, or use --name or --ephemeral",
             g_strerror(errno));
        return NULL;
    }
    return place_digest(folder);
}

static bool read_manner(PbRunRequest *request, GError **err)
{
    if (given.keep_stdin && !given.detach)
        return fail(
            err, CODE_INVALID_ARGUMENT,
            "--keep-stdin needs --detach; without that, the command reads this one's stdin");
    if (given.code_file && (given.cmd || !given.language))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--code-file needs --language, and takes the place of --cmd");
    if (given.code_file && !(given.cmd = code_read(given.code_file, err)))
        return fail_within(err, "--code-file: ");
    request->detach |= given.detach;
    request->keep_stdin = given.keep_stdin;
    WORDS_LEND(request, ensure, given.ensure);
    return parse_text("--tag", given.tag, &request->tag, err) &&
           parse_text("--user", given.user, &request->user, err) &&
           parse_text("--language", given.language, &request->language, err);
}

static bool read_command(const struct invocation *call, PbRunRequest *request, GError **err)
{
    if (!read_manner(request, err))
        return false;
    if (given.cmd || (call->rest && *call->rest))
        request->cmd = given.cmd;
    WORDS_LEND(request, argv, call->rest);
    if (given.cmd && request->n_argv)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "both --cmd and words after -- give a command; use one of them");
    if (!request->n_argv && (!request->cmd || !*request->cmd))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "there is no command to run; give --cmd 'LINE', or put its words after --");
    request->workdir = given.workdir;
    WORDS_LEND(request, packages, given.packages);
    request->explain = explain_asked();
    if (given.timeout)
        request->timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    return parse_seconds("--timeout", given.timeout, &request->timeout_seconds, err);
}

static bool read_sandbox(const struct invocation *call, PbRunRequest *request, GError **err)
{
    /* Taken for a name, the `ls` of `paddock run ls` would create a sandbox. */
    if (call->operand && !g_str_has_prefix(call->operand, "sb-"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%s\" is not a sandbox's id; put a command after --, and a name after --name",
                    call->operand);
    if (!read_target(call, &request->sandbox, err))
        return false;
    if (request->sandbox && given.ephemeral)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--ephemeral makes a sandbox of its own, so it cannot go with --name or an id; "
                    "use one of them");
    return true;
}

static double timeout_of(const PbRunRequest *request)
{
    return request->timeout_case || request->detach ? request->timeout_seconds
                                                    : DEFAULT_TIMEOUT_SECONDS;
}

static void report_start(const struct watch *watch, const PbStarted *started)
{
    g_autoptr(table) rows = table_new();
    double timeout = watch->policy_timeout > 0 ? watch->policy_timeout : timeout_of(watch->request);

    if (started->sandbox && !given.ephemeral && isatty(STDERR_FILENO))
        say("%s sandbox %s%s", started->created ? "created" : "reused",
            describe_target(started->sandbox), watch->request->sandbox ? "" : " for this folder");
    if (watch->request->n_packages && isatty(STDERR_FILENO))
        say("installing packages");
    if (!started->isolation || watch->collected)
        return;
    g_autofree char *limit = timeout > 0 ? g_strdup_printf("%g s", timeout) : g_strdup("none");
    describe_isolation(rows, started->isolation);
    table_add(rows, "Timeout:", limit, NULL);
    table_show(rows, say_line);
}

static void report_end(const struct watch *watch, const PbEnded *ended)
{
    watch->call->status = ended->exit_code;
    if (ended->reason == PB_END_REASON_TIMEOUT && watch->policy_timeout > 0)
        say("the command timed out after %g s, which is a policy's timeout_seconds",
            watch->policy_timeout);
    else if (ended->reason == PB_END_REASON_TIMEOUT)
        say("the command timed out after %g s; allow more with --timeout SECONDS, or 0 for no "
            "limit",
            timeout_of(watch->request));
    else
        say_why_cut_short(ended->reason);
    /* It was interrupted. */
    g_clear_pointer(watch->detached, pb_free);
}

static bool on_event(const PbRunEvent *event, void *arg, GError **err)
{
    struct watch *watch = arg;

    if (event->event_case == PB_RUN_EVENT_STARTED) {
        watch->policy_timeout = event->started->policy_timeout_seconds;
        report_start(watch, event->started);
    }
    if (event->event_case == PB_RUN_EVENT_STARTED && watch->request->detach)
        *watch->detached = pb_copy(event->started);
    if (event->event_case == PB_RUN_EVENT_ENDED)
        report_end(watch, event->ended);
    if (event->event_case == PB_RUN_EVENT_FILE &&
        !run_files_show(event->file, watch->collected, err))
        return false;
    if (watch->collected)
        collector_add(watch->collected, event);
    else if (event->event_case == PB_RUN_EVENT_OUTPUT)
        return stdio_write(event->output->fd == 1 ? STDOUT_FILENO : STDERR_FILENO,
                           event->output->data.data, event->output->data.len, err);
    return true;
}

static bool on_hold(client *api, const PbRunEvent *event, GError **err)
{
    const PbSandbox *sandbox =
        event->event_case == PB_RUN_EVENT_STARTED ? event->started->sandbox : NULL;

    return run_files_hold(api, event, err) && (!sandbox || tools_offer_given(sandbox->id, err));
}

static bool send_request(struct invocation *call, PbRunRequest *request, PbStarted **detached,
                         GError **err)
{
    g_autoptr(collector) collected = call->json ? collector_new() : NULL;
    g_autoptr(client) api = client_find(err);
    bool ok = api && attach_run(api, request, on_event, on_hold,
                                &(struct watch){ call, request, collected, detached }, err);
    json_t *result = ok && collected && !*detached
                         ? pb_to_json(collector_response(collected), JSON_PLAIN)
                         : NULL;

    if (!ok)
        say_last_output(*err);
    /* A shell fetches its changes when it is left. */
    if (!request->terminal)
        run_files_finish(call, result);
    if (result)
        print_json(result);
    return ok;
}

bool run_as_asked(struct invocation *call, PbRunRequest request, PbStarted **detached, GError **err)
{
    g_autoptr(pairs) env = pairs_of_env("--env", given.env, err);
    g_autoptr(recipe) wanted = env ? recipe_from_options(err) : NULL;
    g_autofree char *session = NULL;

    if (!wanted || !read_sandbox(call, &request, err) || !read_command(call, &request, err) ||
        !read_wait(&request.wait_seconds, err) ||
        !run_files_prepare(&request, given.ephemeral, err) || !tools_prepare_given(&request, err))
        return false;
    if (!request.sandbox && !given.ephemeral && !(session = session_here(err)))
        return false;
    request.session = session;
    RECIPE_LEND(&request, wanted);
    PAIRS_LEND(&request, env, env);
    return send_request(call, &request, detached, err);
}

static bool run_task(struct invocation *call, GError **err)
{
    g_autoptr(pairs) env = pairs_of_env("--env", given.env, err);
    PbRunRequest request = PB_INIT(RunRequest);

    return env && task_check_options(call, err) && read_command(call, &request, err) &&
           run_files_prepare(&request, false, err) && task_run(call, &request, env, err);
}

static bool run(struct invocation *call, GError **err)
{
    g_autoptr(PbStarted) detached = NULL;

    if (task_asked())
        return run_task(call, err);
    bool ok = run_as_asked(call, (PbRunRequest)PB_INIT(RunRequest), &detached, err);

    tools_withdraw_given();
    if (ok && detached)
        print_reply(call->json, detached, "%s", detached->process);
    return ok;
}

const struct command run_command = {
    .name = "run",
    .summary = "Run a command in this folder's sandbox, a named one or a fresh one",
    .usage = "[--name NAME | ID | --ephemeral | --task TASK] [OPTIONS] (--cmd LINE | -- ARGV)",
    .example = "echo 'print(6 * 7)' | paddock run --name work -- python3",
    .options = { name_options, run_options, options, task_options, run_file_options,
                 workspace_options, settings_options, network_options, profile_options,
                 timer_options, label_options, wait_options, explain_options, tool_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .takes_rest = true,
    .run = run,
};
