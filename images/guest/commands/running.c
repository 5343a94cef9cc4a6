/* ListCommands. Only the guest keeps a command's arguments and variables whole. */
#include "images/guest/base/handlers.h"
#include "images/guest/commands/command.h"

/* Leaves room in a guest's message for the tag, the user and the folder. */
#define SHOWN_MAX ((size_t)96 << 10)

static int by_pid(const void *a, const void *b)
{
    return command_pid(a) - command_pid(b);
}

static GBytes *describe(const command *running)
{
    const PbRunRequest *request = command_request(running);
    PbRunningCommand shown = PB_INIT(RunningCommand);
    PbListCommandsResponse reply = PB_INIT(ListCommandsResponse);

    shown.cmd = request->cmd;
    shown.argv = request->argv;
    shown.n_argv = request->n_argv;
    /* The entries of every map of strings have one layout and one encoding. */
    shown.env = (PbRunningCommandEnvEntry **)request->env;
    shown.n_env = request->n_env;
    if (protobuf_c_message_get_packed_size(&shown.base) > SHOWN_MAX) {
        shown.truncated = true;
        shown.cmd = "";
        shown.n_argv = shown.n_argv && strlen(shown.argv[0]) < PATH_MAX;
        shown.n_env = 0;
    }
    shown.pid = command_pid(running);
    shown.tag = request->tag;
    shown.workdir = request->workdir;
    shown.user = request->user;
    shown.detached = request->detach;
    reply.commands = &(PbRunningCommand *){ &shown };
    reply.n_commands = 1;
    return pb_pack(&reply);
}

bool serve_list_commands(stream *call, GError **err)
{
    g_autoptr(PbListCommandsRequest) request =
        stream_expect(call, PB_TYPE(ListCommandsRequest), err);
    g_autoptr(GPtrArray) replies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GList) running = g_list_sort(commands_running(), by_pid);

    if (!request)
        return false;
    for (const GList *each = running; each; each = each->next)
        g_ptr_array_add(replies, describe(each->data));
    if (!running)
        g_ptr_array_add(replies, g_bytes_new(NULL, 0));
    for (unsigned i = 0; i < replies->len; i++)
        if (!stream_send(call, replies->pdata[i], err))
            return false;
    return true;
}
