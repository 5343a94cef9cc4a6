/* ReadFile. Its reply is larger than a guest may send, so it is gathered from a download. */
#include "common/base/screen.h"
#include "common/run/request.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/visit.h"

static bool gather(stream *call, const PbReadFileRequest *request, GString *bytes, uint64_t *size,
                   GError **err)
{
    for (bool first = true, more = true; more; first = false) {
        g_autoptr(GBytes) packed = NULL;

        if (!stream_recv(call, &packed, err))
            return false;
        g_autoptr(PbTreePart) part = packed && pb_screen(PB_TYPE(TreePart), packed, NULL)
                                         ? pb_unpack(PB_TYPE(TreePart), packed, NULL)
                                         : NULL;
        const PbTreeItem *item = part && part->n_items ? part->items[0] : NULL;
        if (!item || (item->more && !item->data.len))
            return fail(err, CODE_INTERNAL,
                        "the sandbox sent a malformed reply; if this goes on, destroy the sandbox");
        if (first && item->type != PB_FILE_TYPE_FILE)
            return fail(
                err, CODE_FAILED_PRECONDITION,
                "cannot read %.1000s: it is a folder; list it, or copy it with `paddock cp`",
                request->path);
        *size = first ? item->size : *size;
        g_string_append_len(bytes, (const char *)item->data.data, (gssize)item->data.len);
        if (bytes->len > READ_MAX ||
            (!request->length && *size - MIN(*size, request->offset) > READ_MAX))
            return fail(err, CODE_RESOURCE_EXHAUSTED,
                        "cannot read %.1000s in one piece: it is over %zu MiB; use `paddock cp`, "
                        "DownloadFiles, or ReadFile with an offset and a length",
                        request->path, READ_MAX >> 20);
        more = item->more;
    }
    /* Closing before the end would cost a reset. */
    g_autoptr(GBytes) end = NULL;
    return stream_recv(call, &end, err);
}

PbFileContent *serve_read_file(sandbox *target, const PbReadFileRequest *request, GError **err)
{
    g_auto(visit) during = visit_begin(target);
    PbDownloadFilesRequest download = PB_INIT(DownloadFilesRequest);
    PbFileContent file = PB_INIT(FileContent);
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (request->length > READ_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "length: it is over %zu MiB; read less at a time",
             READ_MAX >> 20);
        return NULL;
    }
    g_autoptr(stream) call = visit_open(target, METHOD_DOWNLOAD_FILES, err);
    if (!call)
        return NULL;
    download.path = file.path = request->path;
    download.user = request->user;
    download.offset = request->offset;
    download.length = request->length;
    if (!stream_send_pb(call, &download, &error) ||
        !gather(call, request, bytes, &file.size, &error)) {
        visit_explain(target, error, "while a file was read", err);
        return NULL;
    }
    if (g_utf8_validate_len(bytes->str, bytes->len, NULL)) {
        file.content_case = PB_FILE_CONTENT_TEXT;
        file.text = bytes->str;
    } else {
        file.content_case = PB_FILE_CONTENT_DATA;
        file.data = (ProtobufCBinaryData){ bytes->len, (uint8_t *)bytes->str };
    }
    return pb_copy(&file);
}
