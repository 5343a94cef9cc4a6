/* The snapshot group. */
#include "api/cli/base/values.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"

static struct {
    char *note, *as, *keep;
    gboolean disk_only, with_volumes, dry_run;
} given;

static const GOptionEntry create_options[] = {
    OPTION_TEXT("note", &given.note, "TEXT", "Keep this text with it"),
    OPTION_FLAG("disk-only", &given.disk_only, "Save the files, but no memory or processes"),
    { 0 },
};

static const GOptionEntry restore_options[] = {
    OPTION_TEXT("as", &given.as, "NAME", "The new sandbox's name"),
    { 0 },
};

static const GOptionEntry rollback_options[] = {
    OPTION_FLAG("disk-only", &given.disk_only, "Boot from its files, with no processes"),
    OPTION_FLAG("with-volumes", &given.with_volumes, "Undo its later writes to volumes too"),
    { 0 },
};

static const GOptionEntry prune_options[] = {
    OPTION_TEXT("keep", &given.keep, "K", "How many of each sandbox's newest are to stay"),
    OPTION_FLAG("dry-run", &given.dry_run, "Only print what would be deleted"),
    { 0 },
};

static const char *source_of(const PbSnapshot *snapshot)
{
    return *snapshot->sandbox_name ? snapshot->sandbox_name : snapshot->sandbox_id;
}

static const char *content_of(const PbSnapshot *snapshot)
{
    return snapshot->disk_only ? "disk" : "memory+disk";
}

static void add_row(table *rows, const void *message)
{
    const PbSnapshot *snapshot = message;
    g_autofree char *created = describe_time(snapshot->created_at, "-");

    table_add(rows, snapshot->name, source_of(snapshot), content_of(snapshot),
              describe_bytes(snapshot->size_bytes), describe_bytes(snapshot->unshared_bytes),
              created, or_dash(snapshot->note), NULL);
}

static void add_snapshot(table *rows, const void *message)
{
    const PbSnapshot *snapshot = message;

    table_add(rows, "Name:", snapshot->name, NULL);
    table_add(rows, "Sandbox:", cell("%s %s", snapshot->sandbox_id, snapshot->sandbox_name), NULL);
    table_add(rows, "Owner:", snapshot->owner, NULL);
    describe_time_row(rows, "Created:", snapshot->created_at);
    table_add(rows, "Holds:", content_of(snapshot), NULL);
    table_add(rows, "Size:", describe_bytes(snapshot->size_bytes), NULL);
    table_add(rows, "Unshared:", describe_bytes(snapshot->unshared_bytes), NULL);
    table_add(rows, "Note:", or_dash(snapshot->note), NULL);
    describe_pairs(rows, "Labels:", PAIRS_OF(snapshot, labels));
    describe_recipe(rows, snapshot->settings, NULL);
}

static const struct view snapshot_view = { NULL, add_snapshot };
static const struct view list_view = { "NAME SANDBOX HOLDS SIZE UNSHARED CREATED NOTE", add_row };

/* Here the operand is a snapshot, so only --name says which sandbox. */
static const struct invocation no_operand;

static bool create(struct invocation *call, GError **err)
{
    PbCreateSnapshotRequest request = PB_INIT(CreateSnapshotRequest);

    if (!parse_text("the snapshot's name", (char *)call->operand, &request.name, err) ||
        !read_target(&no_operand, &request.sandbox, err))
        return false;
    if (!request.sandbox)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "no sandbox was named; write `paddock snapshot create SNAPSHOT --name "
                    "SANDBOX`, with the sandbox's name or id");
    request.note = given.note;
    request.disk_only = given.disk_only;
    g_autoptr(PbSnapshot) snapshot = client_call_patiently(METHOD_CREATE_SNAPSHOT, &request, err);
    if (!snapshot)
        return false;
    if (snapshot->disk_only && !given.disk_only)
        say("the sandbox is stopped, so the snapshot has only its files");
    if (snapshot->disk_only && snapshot->unflushed)
        say("the sandbox did not write out its caches, so the files are as after a power cut");
    print_reply(call->json, snapshot, "%s", snapshot->name);
    return true;
}

static const struct command create_command = {
    .name = "create",
    .summary = "Save a sandbox's memory, processes and files, and print the snapshot's name",
    .usage = "[SNAPSHOT] --name SANDBOX [OPTIONS]",
    .example = "paddock snapshot create ready --name build --note 'dependencies installed'",
    .options = { name_options, create_options },
    .takes_operand = true,
    .run = create,
};

static bool list(struct invocation *call, GError **err)
{
    PbListSnapshotsRequest request = PB_INIT(ListSnapshotsRequest);

    return read_target(call, &request.sandbox, err) &&
           list_print_page(call->json, METHOD_LIST_SNAPSHOTS, &request, &list_view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the snapshots with their sizes, oldest first",
    .usage = "[--name SANDBOX | ID] [OPTIONS]",
    .example = "paddock snapshot list --name build",
    .options = { name_options, page_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = list,
};

static bool show(struct invocation *call, GError **err)
{
    PbGetSnapshotRequest request = PB_INIT(GetSnapshotRequest);

    return (request.name = command_operand(call, "snapshot", err)) &&
           client_print(call->json, METHOD_GET_SNAPSHOT, &request, &snapshot_view, err);
}

static const struct command show_command = {
    .name = "show",
    .summary = "Describe one snapshot",
    .usage = "SNAPSHOT [OPTIONS]",
    .example = "paddock snapshot show ready",
    .takes_operand = true,
    .operand_kind = "SNAPSHOT",
    .run = show,
};

static bool print_sandbox(const struct invocation *call, enum method_id method, const void *request,
                          GError **err)
{
    g_autoptr(PbSandbox) sandbox = client_call_patiently(method, request, err);

    if (sandbox)
        print_reply(call->json, sandbox, "%s", sandbox->id);
    return sandbox != NULL;
}

static bool restore(struct invocation *call, GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);

    if (!wanted || !(wanted->settings.snapshot = command_operand(call, "snapshot", err)) ||
        !parse_text("--as", given.as, &request.name, err) || !read_wait(&request.wait_seconds, err))
        return false;
    RECIPE_LEND(&request, wanted);
    return print_sandbox(call, METHOD_CREATE_SANDBOX, &request, err);
}

static const struct command restore_command = {
    .name = "restore",
    .summary = "Create a sandbox from a snapshot, with its settings, and print the id",
    .usage = "SNAPSHOT [--as NAME] [OPTIONS]",
    .example = "paddock snapshot restore ready --as build2",
    .options = { restore_options, settings_options, network_options, profile_options,
                 environment_options, timer_options, label_options, wait_options },
    .takes_operand = true,
    .operand_kind = "SNAPSHOT",
    .run = restore,
};

static bool rollback(struct invocation *call, GError **err)
{
    PbRollBackSandboxRequest request = PB_INIT(RollBackSandboxRequest);

    request.disk_only = given.disk_only;
    request.with_volumes = given.with_volumes;
    return (request.snapshot = command_operand(call, "snapshot", err)) &&
           read_target(&no_operand, &request.sandbox, err) &&
           print_sandbox(call, METHOD_ROLL_BACK_SANDBOX, &request, err);
}

static const struct command rollback_command = {
    .name = "rollback",
    .summary = "Take a sandbox back to a snapshot, dropping all that it has done since",
    .usage = "SNAPSHOT [--name SANDBOX] [OPTIONS]",
    .example = "paddock snapshot rollback ready",
    .options = { name_options, rollback_options },
    .takes_operand = true,
    .operand_kind = "SNAPSHOT",
    .run = rollback,
};

static bool delete_one(struct invocation *call, GError **err)
{
    PbDeleteSnapshotRequest request = PB_INIT(DeleteSnapshotRequest);
    g_autoptr(PbDeleteSnapshotResponse) reply =
        (request.name = command_operand(call, "snapshot", err))
            ? client_call_once(METHOD_DELETE_SNAPSHOT, &request, err)
            : NULL;

    if (reply)
        print_reply(call->json, reply, "%s", reply->name);
    return reply != NULL;
}

static const struct command delete_command = {
    .name = "delete",
    .summary = "Delete a snapshot. What was made from it is not harmed",
    .usage = "SNAPSHOT [OPTIONS]",
    .example = "paddock snapshot delete ready",
    .takes_operand = true,
    .operand_kind = "SNAPSHOT",
    .run = delete_one,
};

static bool prune(struct invocation *call, GError **err)
{
    PbPruneSnapshotsRequest request = PB_INIT(PruneSnapshotsRequest);
    uint64_t keep = 0;

    if (!given.keep)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "say with --keep K how many snapshots of each sandbox are to stay");
    if (!parse_count("--keep", given.keep, 0, UINT32_MAX, &keep, err) ||
        !read_target(call, &request.sandbox, err))
        return false;
    request.has_keep_case = PB_PRUNE_SNAPSHOTS_REQUEST_KEEP;
    request.keep = keep;
    request.dry_run = given.dry_run;
    g_autoptr(GPtrArray) gone = list_items(METHOD_PRUNE_SNAPSHOTS, &request, 0, NULL, err);
    if (!gone)
        return false;
    if (call->json) {
        print_many(true, &list_view, gone->pdata, gone->len);
        return true;
    }
    for (unsigned i = 0; i < gone->len; i++)
        print_line("%s", ((const PbSnapshot *)gone->pdata[i])->name);
    say("%s %u snapshot%s", given.dry_run ? "would delete" : "deleted", gone->len,
        gone->len == 1 ? "" : "s");
    return true;
}

static const struct command prune_command = {
    .name = "prune",
    .summary = "Delete all but each sandbox's newest snapshots, and print their names",
    .usage = "--keep K [--name SANDBOX | ID] [OPTIONS]",
    .example = "paddock snapshot prune --keep 3 --dry-run",
    .options = { prune_options, name_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = prune,
};

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "Save sandboxes as they are, and go back to them",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock snapshot create ready --name build",
    .commands = COMMANDS(&create_command, &list_command, &show_command, &restore_command,
                         &rollback_command, &delete_command, &prune_command),
};
