#include "api/compat/e2b/envd/sink.h"

#include "api/server/inner.h"

/* A file of up to one piece takes one WriteFile. */
#define PIECE_SIZE ((size_t)256 << 10)

struct sink {
    const struct e2b_visit *visit;
    char *path;
    char *user;
    GPtrArray *attributes;
    GByteArray *piece;
    stream *upload;
    PbUploadFilesResponse *accepted;
};

sink *sink_new(const struct e2b_visit *visit, const char *path, char *user, GPtrArray *attributes)
{
    sink self = { visit, g_strdup(path), user, attributes, g_byte_array_new() };

    return g_memdup2(&self, sizeof self);
}

void sink_free(sink *self)
{
    stream_close(self->upload);
    pb_free(self->accepted);
    g_byte_array_unref(self->piece);
    g_free(self->path);
    g_free(self);
}

static bool start_upload(sink *self, GError **err)
{
    PbUploadFilesRequest request = PB_INIT(UploadFilesRequest);

    request.sandbox = (char *)self->visit->sandbox;
    request.path = self->path;
    request.user = self->user;
    request.attributes = (PbUploadFilesRequestAttributesEntry **)self->attributes->pdata;
    request.n_attributes = self->attributes->len;
    self->upload = inner_open(self->visit->key_hash, METHOD_UPLOAD_FILES);
    return envd_feed(self->upload, &request, err) &&
           (self->accepted = stream_expect(self->upload, PB_TYPE(UploadFilesResponse), err));
}

static bool send_piece(sink *self, bool more, GError **err)
{
    PbUploadFilesRequest request = PB_INIT(UploadFilesRequest);
    PbTreeItem item = PB_INIT(TreeItem);

    item.type = self->upload ? PB_FILE_TYPE_UNSPECIFIED : PB_FILE_TYPE_FILE;
    item.data = (ProtobufCBinaryData){ self->piece->len, self->piece->data };
    item.more = more;
    request.items = &(PbTreeItem *){ &item };
    request.n_items = 1;
    if ((!self->upload && !start_upload(self, err)) || !envd_feed(self->upload, &request, err))
        return false;
    g_byte_array_set_size(self->piece, 0);
    return true;
}

bool sink_write(sink *self, const uint8_t *data, size_t size, GError **err)
{
    for (size_t taken; size; data += taken, size -= taken) {
        if (self->piece->len == PIECE_SIZE && !send_piece(self, true, err))
            return false;
        taken = MIN(size, PIECE_SIZE - self->piece->len);
        g_byte_array_append(self->piece, data, taken);
    }
    return true;
}

static char *write_whole(const sink *self, GError **err)
{
    PbWriteFileRequest request = PB_INIT(WriteFileRequest);
    const struct peer api = inner_peer(self->visit->key_hash);

    request.sandbox = (char *)self->visit->sandbox;
    request.path = self->path;
    request.user = self->user;
    request.attributes = (PbWriteFileRequestAttributesEntry **)self->attributes->pdata;
    request.n_attributes = self->attributes->len;
    request.content_case = PB_WRITE_FILE_REQUEST_DATA;
    request.data = (ProtobufCBinaryData){ self->piece->len, self->piece->data };
    g_autoptr(PbFileInfo) info = peer_call(&api, METHOD_WRITE_FILE, &request, err);

    return info ? g_strdup(info->path) : NULL;
}

char *sink_finish(sink *self, GError **err)
{
    if (!self->upload)
        return write_whole(self, err);
    if (!send_piece(self, false, err))
        return NULL;
    stream_end(self->upload, NULL);
    return envd_await_end(self->upload, err) ? g_strdup(self->accepted->path) : NULL;
}
