/* code run: one call to a context. */
#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/logins/keeper.h"
#include "api/cli/options/sandbox.h"
#include "common/tree/path.h"

static struct {
    char *code, *file, *language, *context, *timeout, *save;
    char **env;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("cmd", &given.code, "CODE", "Run this code, and not what stdin holds"),
    OPTION_TEXT("code-file", &given.file, "FILE", "Take the code from a local file"),
    OPTION_TEXT("language", &given.language, "python|javascript",
                "Use this language's default context (python)"),
    OPTION_TEXT("context", &given.context, "ID", "Use this context"),
    OPTION_TEXT("timeout", &given.timeout, "SECONDS",
                "Interrupt the code after this; 0: never (60)"),
    OPTION_LIST("env", &given.env, "NAME[=VALUE]", "Set a variable for this call"),
    OPTION_TEXT("save", &given.save, "DIR", "Write figures and other rich results here"),
    { 0 },
};

struct watch {
    struct invocation *call;
    char *stem; /* of the files that results are saved in */
    unsigned results;
};

static bool write_text(int fd, const char *text, GError **err)
{
    return stdio_write(fd, text, strlen(text), err);
}

static bool save(struct watch *self, const PbCodeResult *result, GError **err)
{
    const struct {
        const char *extension;
        ProtobufCBinaryData content;
    } forms[] = {
        { "png", result->png },
        { "jpg", result->jpeg },
        { "pdf", result->pdf },
        { "svg", bytes_of(result->svg) },
        { "html", bytes_of(result->html) },
        { "md", bytes_of(result->markdown) },
        { "tex", bytes_of(result->latex) },
    };

    self->results++;
    for (size_t i = 0; given.save && i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s-%u.%s", given.save, self->stem,
                                                self->results, forms[i].extension);

        if (!forms[i].content.len)
            continue;
        if (!g_file_set_contents(path, (char *)forms[i].content.data, (gssize)forms[i].content.len,
                                 err))
            return fail_within(err, "--save: ");
        say("saved %s", path);
    }
    return true;
}

static bool show_result(struct watch *self, const PbCodeResult *result, GError **err)
{
    if (!given.save && (result->png.len || result->jpeg.len || *result->svg))
        say("the result has a picture; --save DIR writes it to a file");
    return write_text(STDOUT_FILENO, result->text, err) && write_text(STDOUT_FILENO, "\n", err) &&
           save(self, result, err);
}

static int status_of(const PbCodeEnded *ended)
{
    if (ended->outcome == PB_CODE_OUTCOME_TIMEOUT)
        return EXIT_TIMEOUT;
    if (ended->outcome == PB_CODE_OUTCOME_INTERRUPTED)
        return EXIT_SIGNAL(SIGINT);
    return ended->outcome == PB_CODE_OUTCOME_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool show(struct watch *self, const PbCodeEvent *event, GError **err)
{
    switch (event->event_case) {
    case PB_CODE_EVENT_STARTED:
        if (*event->started->restarted)
            say("%s after the last call, so its variables are gone", event->started->restarted);
        return true;
    case PB_CODE_EVENT_STDOUT:
        return write_text(STDOUT_FILENO, event->stdout, err);
    case PB_CODE_EVENT_STDERR:
        return write_text(STDERR_FILENO, event->stderr, err);
    case PB_CODE_EVENT_RESULT:
        return show_result(self, event->result, err);
    case PB_CODE_EVENT_ENDED:
        self->call->status = status_of(event->ended);
        if (event->ended->stdout_truncated || event->ended->stderr_truncated ||
            event->ended->results_truncated)
            say("some of the output is left out; write so much to a file, and `paddock cp` it");
        return !event->ended->error ||
               write_text(STDERR_FILENO, event->ended->error->traceback, err);
    default:
        return true;
    }
}

static bool follow(struct watch *self, stream *call, const PbRunCodeRequest *request, GError **err)
{
    /* If the call is already over, receiving says why. */
    stream_send_pb(call, request, NULL);
    stream_end(call, NULL);
    for (bool more = true; more;) {
        g_autoptr(PbCodeEvent) event = stream_expect(call, PB_TYPE(CodeEvent), err);

        if (!event || !show(self, event, err))
            return false;
        more = event->event_case != PB_CODE_EVENT_ENDED;
    }
    /* Leaving before the end would be recorded as hanging up. */
    g_autoptr(GBytes) end = NULL;
    return stream_recv(call, &end, err);
}

static bool print_whole(struct watch *self, stream *call, const PbRunCodeRequest *request,
                        GError **err)
{
    g_autoptr(PbRunCodeResponse) reply = stream_unary(call, request, PB_TYPE(RunCodeResponse), err);

    if (!reply)
        return false;
    for (size_t i = 0; i < reply->n_results; i++)
        if (!save(self, reply->results[i], err))
            return false;
    self->call->status = reply->ended ? status_of(reply->ended) : EXIT_PADDOCK;
    print_message(reply);
    return true;
}

static char *read_code(GError **err)
{
    if (given.code && given.file)
        fail(err, CODE_INVALID_ARGUMENT, "both --cmd and --code-file give code; use one of them");
    else if (!given.code && !given.file && isatty(STDIN_FILENO))
        fail(err, CODE_INVALID_ARGUMENT,
             "there is no code to run; give --cmd 'CODE' or --code-file FILE, or pipe it in");
    else
        return given.code ? g_strdup(given.code) : code_read(given.file ?: "/dev/stdin", err);
    return NULL;
}

static bool run(struct invocation *call, GError **err)
{
    PbRunCodeRequest request = PB_INIT(RunCodeRequest);
    g_autoptr(pairs) env = pairs_of_env("--env", given.env, err);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stem = g_date_time_format(now, "%Y%m%dT%H%M%S.%f");
    g_autofree char *code = NULL;

    if (!env || !(request.sandbox = require_target(call, err)) ||
        !parse_text("--language", given.language, &request.language, err) ||
        !parse_text("--context", given.context, &request.context, err) ||
        !parse_seconds("--timeout", given.timeout, &request.timeout_seconds, err) ||
        !(request.code = code = read_code(err)))
        return false;
    if (given.save && g_mkdir_with_parents(given.save, 0777) < 0)
        return fail_errno(err, "--save: make the folder %s", given.save);
    if (given.timeout)
        request.timeout_case = PB_RUN_CODE_REQUEST_TIMEOUT_SECONDS;
    PAIRS_LEND(&request, env, env);
    logins_keep_for(request.sandbox);
    g_autoptr(client) api = client_find(err);
    g_autoptr(stream) opened =
        api ? client_open(api, call->json ? METHOD_RUN_CODE : METHOD_STREAM_CODE, err) : NULL;

    return opened && (call->json ? print_whole : follow)(&(struct watch){ call, stem }, opened,
                                                         &request, err);
}

const struct command code_run_command = {
    .name = "run",
    .summary = "Run code in a context, and print its output and its last value",
    .usage = "(--name NAME | ID) [OPTIONS] [--cmd 'CODE' | --code-file FILE]",
    .example = "paddock code run --name work --cmd 'x = 6 * 7; x'",
    .options = { name_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = run,
};
