/* file: one call on one path in a sandbox. */
#include <inttypes.h>
#include <sys/stat.h>

#include "api/cli/base/values.h"
#include "api/cli/files/piping.h"
#include "api/cli/views/describe.h"

/* A sandbox could otherwise list for ever. */
#define LISTED_MAX 1000000

static struct {
    char *offset;
    char *length;
    char *mode;
    gboolean append;
    gboolean follow;
    gboolean replace;
    gboolean recursive;
} given;

#define OPTIONS(...) ((const GOptionEntry[]){ __VA_ARGS__, { 0 } })

static void add_row(table *rows, const void *message)
{
    const PbFileInfo *info = message;
    g_autofree char *modified = describe_time(info->modified_at, "-");
    g_autofree char *size = g_strdup_printf("%" PRIu64, info->size);
    g_autofree char *name =
        g_strconcat(info->name, *info->link_target ? " -> " : "", info->link_target, NULL);

    table_add(rows, describe_word(PB_TYPE(FileType), info->type), cell("%04o", info->mode),
              cell("%u:%u", info->uid, info->gid), size, modified, name, NULL);
}

static const struct view file_view = { "TYPE MODE OWNER SIZE MODIFIED NAME", add_row };

/* Only `stat` has a result for people. */
static bool call_for_info(const struct invocation *call, const remote *at, enum method_id method,
                          const void *request, GError **err)
{
    g_autoptr(PbFileInfo) info = client_call(at->api, method, request, err);

    if (info && (call->json || method == METHOD_STAT_FILE))
        print_one(call->json, &file_view, info);
    return info != NULL;
}

static bool read_file(struct invocation *call, GError **err)
{
    PbReadFileRequest request = PB_INIT(ReadFileRequest);
    g_auto(remote) at = { 0 };

    if (!parse_count("--offset", given.offset, 0, INT64_MAX, &request.offset, err) ||
        !parse_count("--length", given.length, 1, INT64_MAX, &request.length, err) ||
        !remote_open(&at, call->operand, err))
        return false;
    if (!call->json)
        return pipe_out(&at, request.offset, request.length, err);
    REMOTE_LEND(&request, &at);
    g_autoptr(PbFileContent) content = client_call(at.api, METHOD_READ_FILE, &request, err);
    if (content)
        print_message(content);
    return content != NULL;
}

static const struct command read_command = {
    .name = "read",
    .summary = "Print a file",
    .usage = "NAME:PATH [OPTIONS]",
    .example = "paddock file read work:build.log --offset 4096",
    .options = { OPTIONS(OPTION_TEXT("offset", &given.offset, "BYTES", "Start here"),
                         OPTION_TEXT("length", &given.length, "BYTES", "Print at most this much")),
                 file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = read_file,
};

static bool write_file(struct invocation *call, GError **err)
{
    PbStatFileRequest request = PB_INIT(StatFileRequest);
    g_auto(remote) at = { 0 };
    guint64 mode = 0;

    if (given.mode && !g_ascii_string_to_unsigned(given.mode, 8, 0, ALLPERMS, &mode, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "--mode: \"%s\" is not octal, such as 755",
                    given.mode);
    if (!remote_open(&at, call->operand, err) ||
        !pipe_in(&at, given.mode ? (int)mode : -1, given.append, err))
        return false;
    REMOTE_LEND(&request, &at);
    request.follow = true;
    return !call->json || call_for_info(call, &at, METHOD_STAT_FILE, &request, err);
}

static const struct command write_command = {
    .name = "write",
    .summary = "Replace a file with standard input, or add that to its end",
    .usage = "NAME:PATH [OPTIONS]",
    .example = "echo DEBUG=1 | paddock file write work:.env --append",
    .options = { OPTIONS(OPTION_FLAG("append", &given.append, "Add to its end"),
                         OPTION_TEXT("mode", &given.mode, "OCTAL", "Its mode (as it is, or 644)")),
                 file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = write_file,
};

static bool stat_file(struct invocation *call, GError **err)
{
    PbStatFileRequest request = PB_INIT(StatFileRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    REMOTE_LEND(&request, &at);
    request.follow = given.follow;
    return call_for_info(call, &at, METHOD_STAT_FILE, &request, err);
}

static const struct command stat_command = {
    .name = "stat",
    .summary = "Describe a file, folder or link",
    .usage = "NAME:PATH [OPTIONS]",
    .example = "paddock file stat work:report.pdf --json",
    .options = { OPTIONS(OPTION_FLAG("follow", &given.follow, "Describe what a link leads to")),
                 file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = stat_file,
};

static int compare_infos(const void *a, const void *b)
{
    return strcmp((*(PbFileInfo *const *)a)->name, (*(PbFileInfo *const *)b)->name);
}

static bool list_files(struct invocation *call, GError **err)
{
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    PbListFilesRequest request = PB_INIT(ListFilesRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    REMOTE_LEND(&request, &at);
    do {
        PbListFilesResponse *page = client_call_paced(at.api, METHOD_LIST_FILES, &request, err);

        if (!page)
            return false;
        g_ptr_array_add(pages, page);
        for (size_t i = 0; i < page->n_files; i++)
            g_ptr_array_add(files, page->files[i]);
        request.page_token = page->next_page_token;
        if (files->len > LISTED_MAX || pages->len > LISTED_MAX / 100)
            return fail(err, CODE_RESOURCE_EXHAUSTED,
                        "the folder is too long to list; run ls or find in the sandbox");
    } while (*request.page_token);
    g_ptr_array_sort(files, compare_infos);
    print_many(call->json, &file_view, files->pdata, files->len);
    return true;
}

static const struct command list_command = {
    .name = "list",
    .summary = "List what a folder holds",
    .usage = "NAME:[PATH] [OPTIONS]",
    .example = "paddock file list work:/mnt/user-data/outputs",
    .options = { file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = list_files,
};

static bool make_folder(struct invocation *call, GError **err)
{
    PbMakeFolderRequest request = PB_INIT(MakeFolderRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    REMOTE_LEND(&request, &at);
    return call_for_info(call, &at, METHOD_MAKE_FOLDER, &request, err);
}

static const struct command mkdir_command = {
    .name = "mkdir",
    .summary = "Make a folder, and those that lead to it",
    .usage = "NAME:PATH [OPTIONS]",
    .example = "paddock file mkdir work:data/raw",
    .options = { file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = make_folder,
};

static bool move_file(struct invocation *call, GError **err)
{
    PbMoveFileRequest request = PB_INIT(MoveFileRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    size_t prefix = at.path - call->operand;
    if (!call->second ||
        (is_remote(call->second) && strncmp(call->second, call->operand, prefix) != 0))
        return fail(err, CODE_INVALID_ARGUMENT, "give its new path, in the same sandbox, after it");
    REMOTE_LEND(&request, &at);
    request.destination = (char *)call->second + (is_remote(call->second) ? prefix : 0);
    request.replace = given.replace;
    return call_for_info(call, &at, METHOD_MOVE_FILE, &request, err);
}

static const struct command move_command = {
    .name = "move",
    .summary = "Rename a file, folder or link",
    .usage = "NAME:PATH NEW-PATH [OPTIONS]",
    .example = "paddock file move work:draft.md done/final.md",
    .options = { OPTIONS(OPTION_FLAG("replace", &given.replace, "Replace what has the new path")),
                 file_user_options },
    .takes_operand = true,
    .takes_second = true,
    .operand_kind = "SANDBOX",
    .run = move_file,
};

static bool remove_file(struct invocation *call, GError **err)
{
    PbRemoveFileRequest request = PB_INIT(RemoveFileRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    REMOTE_LEND(&request, &at);
    request.recursive = given.recursive;
    return call_for_info(call, &at, METHOD_REMOVE_FILE, &request, err);
}

static const struct command remove_command = {
    .name = "remove",
    .summary = "Remove a file, folder or link",
    .usage = "NAME:PATH [OPTIONS]",
    .example = "paddock file remove work:build --recursive",
    .options = { OPTIONS(OPTION_FLAG("recursive", &given.recursive, "With all that it holds")),
                 file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = remove_file,
};

static bool print_event(void **reply, void *arg, GError **err)
{
    const struct invocation *call = arg;
    const PbFileEvent *event = *reply;

    if (call->json)
        print_message_line(event);
    else if (event->change == PB_FILE_CHANGE_WATCHING)
        say("watching %s", call->operand);
    else
        print_line("%-10s %s%s", describe_word(PB_TYPE(FileChange), event->change), event->path,
                   event->folder ? "/" : "");
    return print_flush(err);
}

static bool watch_files(struct invocation *call, GError **err)
{
    PbWatchFilesRequest request = PB_INIT(WatchFilesRequest);
    g_auto(remote) at = { 0 };

    if (!remote_open(&at, call->operand, err))
        return false;
    REMOTE_LEND(&request, &at);
    request.recursive = given.recursive;
    return peer_ask(&at.peer, METHOD_WATCH_FILES, &request, print_event, call, err);
}

static const struct command watch_command = {
    .name = "watch",
    .summary = "Print each change to a file, or in a folder, as it happens",
    .usage = "NAME:[PATH] [OPTIONS]",
    .example = "paddock file watch work:src --recursive",
    .options = { OPTIONS(OPTION_FLAG("recursive", &given.recursive, "In its folders too")),
                 file_user_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = watch_files,
};

const struct command file_command = {
    .name = "file",
    .summary = "Read, write, list, move, remove and watch a sandbox's files",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock file list work:",
    .commands = COMMANDS(&read_command, &write_command, &stat_command, &list_command,
                         &mkdir_command, &move_command, &remove_command, &watch_command),
};
