#include "api/cli/checkouts/guest.h"

#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "api/cli/views/describe.h"

#define UNSHOWN_MS (30 * 60 * 1000)
#define COMPLAINT_MAX 1024
#define PIECE_BYTES ((size_t)4 << 20)

static bool take_output(const struct guest_command *command, const PbOutput *output,
                        GString *complaint, GError **err)
{
    const ProtobufCBinaryData *bytes = &output->data;

    if (command->shown)
        return stdio_write(STDERR_FILENO, bytes->data, bytes->len, err);
    if (output->fd == STDOUT_FILENO)
        return !command->on_output ||
               command->on_output(bytes->data, bytes->len, command->arg, err);
    g_string_append_len(complaint, (char *)bytes->data, (ssize_t)bytes->len);
    if (complaint->len > COMPLAINT_MAX)
        g_string_erase(complaint, 0, (ssize_t)(complaint->len - COMPLAINT_MAX));
    return true;
}

static bool check_end(const struct guest_command *command, const PbEnded *ended, GString *complaint,
                      GError **err)
{
    g_autofree char *said = g_utf8_make_valid(complaint->str, (ssize_t)complaint->len);
    bool exited = ended->reason == PB_END_REASON_EXIT;

    return !ended->exit_code ||
           fail(err, CODE_FAILED_PRECONDITION, "%s failed with status %d%s%s%s", command->what,
                ended->exit_code,
                exited ? "" : cell(" (%s)", describe_word(PB_TYPE(EndReason), ended->reason)),
                *said ? ": " : "", g_strchomp(g_strdelimit(said, "\n\t", ' ')));
}

static bool follow(const struct guest *in, const struct guest_command *command, GError **err)
{
    g_autoptr(GString) complaint = g_string_new(NULL);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(RunInput)), PB_RUN_INPUT_START,
                         .start = &request };

    request.sandbox = (char *)in->id;
    request.argv = (char **)command->argv;
    request.n_argv = g_strv_length(request.argv);
    request.workdir = CHECKOUT;
    request.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    g_autoptr(stream) call = client_ask(in->api, METHOD_RUN_STREAM, &input, err);
    if (!call)
        return false;
    for (;;) {
        g_autoptr(PbRunEvent) event = stream_expect(call, PB_TYPE(RunEvent), err);

        if (!event)
            return false;
        if (event->event_case == PB_RUN_EVENT_STARTED)
            say_recovery(event->started->sandbox);
        if (event->event_case == PB_RUN_EVENT_ENDED)
            return check_end(command, event->ended, complaint, err);
        if (event->event_case == PB_RUN_EVENT_OUTPUT &&
            !take_output(command, event->output, complaint, err))
            return false;
    }
}

bool guest_run(const struct guest *in, const struct guest_command *command, GError **err)
{
    if (command->shown)
        return follow(in, command, err);
    g_auto(fiber_scope) limit = fiber_limit(UNSHOWN_MS);
    return follow(in, command, err);
}

bool guest_write(const struct guest *in, const char *path, const void *data, size_t size,
                 bool append, GError **err)
{
    PbWriteFileRequest request = PB_INIT(WriteFileRequest);
    size_t sent = 0;

    request.sandbox = (char *)in->id;
    request.path = (char *)path;
    request.content_case = PB_WRITE_FILE_REQUEST_DATA;
    do {
        request.append = append || sent > 0;
        request.data =
            (ProtobufCBinaryData){ MIN(size - sent, PIECE_BYTES), (uint8_t *)data + sent };
        void *reply = client_call_paced(in->api, METHOD_WRITE_FILE, &request, err);

        if (!reply)
            return false;
        pb_free(reply);
        sent += request.data.len;
        if (size > PIECE_BYTES)
            say_progress(sent >> 20, size >> 20, "MiB sent");
    } while (sent < size);
    say_progress_end();
    return true;
}
