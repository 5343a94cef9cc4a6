#include "api/cli/files/piping.h"

#include "api/cli/base/stdio.h"
#include "common/tree/reader.h"

#define APPEND_BYTES ((size_t)4 << 20)
/* Leaves a frame of the guest channel room for the envelope. */
#define PIECE_BYTES (TREE_PART_BYTES - 64)

struct output {
    const char *path;
    bool ended;
};

static bool write_part(void **reply, void *arg, GError **err)
{
    const PbTreePart *part = *reply;
    struct output *output = arg;

    for (size_t i = 0; i < part->n_items; i++) {
        const PbTreeItem *item = part->items[i];

        if (item->type == PB_FILE_TYPE_FOLDER)
            return fail(err, CODE_FAILED_PRECONDITION,
                        "cannot read %s: it is a folder; list it, or copy it to one",
                        *output->path ? output->path : ".");
        if (output->ended)
            return fail_malformed(err);
        output->ended = !item->more;
        if (!stdio_write(STDOUT_FILENO, item->data.data, item->data.len, err))
            return false;
    }
    return true;
}

bool pipe_out(const remote *from, uint64_t offset, uint64_t length, GError **err)
{
    PbDownloadFilesRequest request = PB_INIT(DownloadFilesRequest);
    struct output output = { from->path };

    REMOTE_LEND(&request, from);
    request.offset = offset;
    request.length = length;
    return peer_ask(&from->peer, METHOD_DOWNLOAD_FILES, &request, write_part, &output, err) &&
           (output.ended || fail_malformed(err));
}

/* Falls short of the room only at the end of the input. */
static bool fill(ProtobufCBinaryData *buffer, size_t room, GError **err)
{
    buffer->len = 0;
    for (size_t size = 1; size && buffer->len < room; buffer->len += size) {
        size = room - buffer->len;
        if (!stdio_read(buffer->data + buffer->len, &size, err))
            return false;
    }
    return true;
}

static bool append_input(const remote *to, int mode, GError **err)
{
    g_autofree uint8_t *buffer = g_malloc(APPEND_BYTES);
    PbWriteFileRequest request = PB_INIT(WriteFileRequest);

    REMOTE_LEND(&request, to);
    request.append = true;
    request.permissions_case = mode < 0 ? 0 : PB_WRITE_FILE_REQUEST_MODE;
    request.mode = mode;
    request.content_case = PB_WRITE_FILE_REQUEST_DATA;
    request.data.data = buffer;
    do {
        g_autoptr(PbFileInfo) info =
            fill(&request.data, APPEND_BYTES, err)
                ? client_call_paced(to->api, METHOD_WRITE_FILE, &request, err)
                : NULL;

        if (!info)
            return false;
    } while (request.data.len == APPEND_BYTES);
    return true;
}

bool pipe_in(const remote *to, int mode, bool append, GError **err)
{
    if (append)
        return append_input(to, mode, err);
    g_autofree uint8_t *buffer = g_malloc(PIECE_BYTES);
    PbUploadFilesRequest first = PB_INIT(UploadFilesRequest);
    PbTreeItem item = PB_INIT(TreeItem);

    first.path = to->path;
    g_autoptr(stream) call = upload_open(&to->peer, &first, NULL, err);
    item.type = PB_FILE_TYPE_FILE;
    item.permissions_case = mode < 0 ? 0 : PB_TREE_ITEM_MODE;
    item.mode = mode;
    item.data.data = buffer;
    for (item.more = true; call && item.more; item.type = 0, item.permissions_case = 0) {
        if (!fill(&item.data, PIECE_BYTES, err))
            return false;
        item.more = item.data.len == PIECE_BYTES;
        if (!upload_send(call, &(PbTreeItem *){ &item }, 1, err))
            return false;
    }
    return call && upload_finish(call, NULL, 0, err);
}
