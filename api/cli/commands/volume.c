/* The volume group. */
#include "api/cli/base/values.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"

#define SYNC_SECONDS 600

static char *size;

static const GOptionEntry create_options[] = {
    OPTION_TEXT("size", &size, "SIZE", "The most that it can hold (4G)"),
    { 0 },
};

static bool create(struct invocation *call, GError **err)
{
    PbCreateVolumeRequest request = PB_INIT(CreateVolumeRequest);

    if (!(request.name = command_operand(call, "name for the volume", err)) ||
        !parse_size("--size", size, &request.size_mib, err))
        return false;
    g_autoptr(PbVolume) volume = client_call_once(METHOD_CREATE_VOLUME, &request, err);
    if (volume)
        print_reply(call->json, volume, "%s", volume->name);
    return volume != NULL;
}

static const struct command create_command = {
    .name = "create",
    .summary = "Make an empty volume, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock volume create data --size 20G",
    .options = { create_options },
    .takes_operand = true,
    .run = create,
};

static void add_row(table *rows, const void *message)
{
    const PbVolume *volume = message;
    g_autofree char *stored = g_format_size_full(volume->stored_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *saved = describe_time(volume->saved_at, "-");

    table_add(rows, volume->name, describe_size(volume->size_mib), stored, saved,
              or_dash(volume->writer), NULL);
}

static bool list(struct invocation *call, GError **err)
{
    static const struct view view = { "NAME SIZE STORED SAVED WRITER", add_row };

    return list_print(call->json, METHOD_LIST_VOLUMES, &view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List volumes, with their sizes and writers",
    .usage = "[OPTIONS]",
    .example = "paddock volume list",
    .run = list,
};

static bool sync_volume(struct invocation *call, GError **err)
{
    PbSyncVolumeRequest request = PB_INIT(SyncVolumeRequest);

    if (!(request.name = command_operand(call, "volume", err)))
        return false;
    g_autoptr(client) cluster = client_find(err);
    if (!cluster)
        return false;
    client_allow_wait(cluster, SYNC_SECONDS);
    g_autoptr(PbVolume) volume = client_call(cluster, METHOD_SYNC_VOLUME, &request, err);
    if (volume)
        print_reply(call->json, volume, "%s", volume->name);
    return volume != NULL;
}

static const struct command sync_command = {
    .name = "sync",
    .summary = "Make every write so far safe from the loss of a node, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock volume sync data",
    .takes_operand = true,
    .operand_kind = "VOLUME",
    .run = sync_volume,
};

static bool delete_volume(struct invocation *call, GError **err)
{
    PbDeleteVolumeRequest request = PB_INIT(DeleteVolumeRequest);

    if (!(request.name = command_operand(call, "volume", err)))
        return false;
    g_autoptr(PbDeleteVolumeResponse) reply = client_call_once(METHOD_DELETE_VOLUME, &request, err);
    if (reply)
        print_reply(call->json, reply, "%s", reply->name);
    return reply != NULL;
}

static const struct command delete_command = {
    .name = "delete",
    .summary = "Delete a volume and its files, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock volume delete data",
    .takes_operand = true,
    .operand_kind = "VOLUME",
    .run = delete_volume,
};

const struct command volume_command = {
    .name = "volume",
    .summary = "Manage storage that outlives sandboxes",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock volume create data && paddock run --volume data:/data -- ls /data",
    .commands = COMMANDS(&create_command, &list_command, &sync_command, &delete_command),
};
