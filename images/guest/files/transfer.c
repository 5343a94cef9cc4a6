/* DownloadFiles and UploadFiles. Each turn on the user's thread moves several messages. */
#include "common/tree/reader.h"
#include "common/tree/writer.h"
#include "images/guest/base/handlers.h"
#include "images/guest/files/attributes.h"
#include "images/guest/files/mark.h"
#include "images/guest/files/user.h"

#define TURN_MESSAGES_MAX 16
#define TURN_BYTES ((size_t)1 << 20)
#define STAMPS_PER_REPLY 4096
#define FLUSHED_SINGLY 16

struct download {
    file_call call;
    const PbDownloadFilesRequest *request;
    GPtrArray *only;
    tree_reader *reader;
    GPtrArray *parts; /* of GBytes */
};

/* Lost in a crash, a fetched file would look to the next sync as if it had been deleted. */
static bool flush_only(void *arg, GError **err)
{
    const struct download *self = arg;
    scoped_fd int root = open_followed(AT_FDCWD, self->call.path, O_RDONLY | O_DIRECTORY);
    /* The whole disk may hold far more to write, such as a build's ignored outputs. */
    bool flushed = self->only->len <= FLUSHED_SINGLY;

    for (unsigned i = 0; flushed && i < self->only->len; i++) {
        scoped_fd int fd = open_beneath(root, self->only->pdata[i], O_RDONLY | O_NONBLOCK);

        flushed = fd >= 0 && fsync(fd) == 0;
    }
    return flushed || (root >= 0 && syncfs(root) == 0) || fail_file(err, "flush", self->call.path);
}

static bool read_turn(void *arg, GError **err)
{
    struct download *self = arg;
    const PbDownloadFilesRequest *request = self->request;
    uint64_t total = !self->reader && request->measure ? tree_measure(self->call.path) : 0;
    /* A reader that wants only the start should not wait for, or cause, much more. */
    unsigned most = self->reader ? TURN_MESSAGES_MAX : 1;

    if (!self->reader)
        self->reader = self->only->len ? tree_reader_only(self->call.path, self->only, err)
                                       : tree_reader_new(self->call.path, request->offset,
                                                         request->length, err);
    if (!self->reader)
        return false;
    for (; self->parts->len < most && !tree_reader_is_done(self->reader); total = 0) {
        PbTreePart part;

        if (!tree_read(self->reader, &part, err))
            return false;
        part.total_bytes = total;
        g_ptr_array_add(self->parts, pb_pack(&part));
    }
    return true;
}

static bool download(struct download *self, stream *call, GError **err)
{
    for (size_t i = 0; i < self->request->n_only; i++) {
        char *path = tree_path(&self->request->only[i], err);

        if (!path)
            return false;
        g_ptr_array_add(self->only, path);
    }
    if (self->only->len && !as_user(&self->call, flush_only, self, err))
        return false;
    do {
        g_ptr_array_set_size(self->parts, 0);
        if (!as_user(&self->call, read_turn, self, err))
            return false;
        for (unsigned i = 0; i < self->parts->len; i++)
            if (!stream_send(call, self->parts->pdata[i], err))
                return false;
    } while (!tree_reader_is_done(self->reader));
    return true;
}

bool serve_download_files(stream *call, GError **err)
{
    g_autoptr(PbDownloadFilesRequest) request =
        stream_expect(call, PB_TYPE(DownloadFilesRequest), err);
    g_autoptr(GPtrArray) only = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    struct download self = { .request = request, .only = only, .parts = parts };
    bool ok = request && file_call_begin(&self.call, request->user, request->path, err) &&
              download(&self, call, err);

    g_clear_pointer(&self.reader, tree_reader_free);
    file_call_clear(&self.call);
    return ok;
}

struct upload {
    file_call call;
    GPtrArray *requests;
    bool ended;
    bool has_items;
    PbSyncMark *mark;
    GPtrArray *attributes;
    tree_writer *writer;
};

static bool open_writer(void *arg, GError **err)
{
    struct upload *self = arg;
    const PbUploadFilesRequest *first = self->requests->pdata[0];

    self->writer =
        tree_writer_new(self->call.path, first->name, first->guarded ? TREE_GUARDED : TREE_TRUSTED);
    return true;
}

static bool write_turn(void *arg, GError **err)
{
    struct upload *self = arg;

    for (unsigned i = 0; i < self->requests->len; i++) {
        const PbUploadFilesRequest *request = self->requests->pdata[i];

        self->has_items |= request->n_items > 0;
        if (!tree_write(self->writer, request->items, request->n_items, err))
            return false;
    }
    g_ptr_array_set_size(self->requests, 0);
    return !self->ended || (self->mark && !self->has_items) ||
           (tree_writer_finish(self->writer, err) &&
            attributes_set(tree_writer_top(self->writer), self->attributes->pdata,
                           self->attributes->len, err));
}

static bool leave_mark(void *arg, GError **err)
{
    const struct upload *self = arg;

    return mark_advance(tree_writer_top(self->writer), self->mark, err);
}

static bool close_writer(void *writer, GError **err)
{
    tree_writer_free(writer);
    return true;
}

/* Waits for one message if there is none in hand, and takes those that have come with it. */
static bool gather(struct upload *self, stream *call, GError **err)
{
    for (size_t bytes = 0; !self->requests->len || (call->inbox.head && bytes < TURN_BYTES);) {
        g_autoptr(GBytes) packed = NULL;

        if (!stream_recv(call, &packed, err))
            return false;
        if ((self->ended = !packed))
            return true;
        void *request = pb_unpack(PB_TYPE(UploadFilesRequest), packed, err);
        if (!request)
            return false;
        g_ptr_array_add(self->requests, request);
        bytes += g_bytes_get_size(packed);
    }
    return true;
}

static bool upload(struct upload *self, stream *call, GError **err)
{
    PbUploadFilesResponse reply = PB_INIT(UploadFilesResponse);

    if (!as_user(&self->call, open_writer, self, err))
        return false;
    reply.path = (char *)tree_writer_top(self->writer);
    reply.sets_attributes = self->attributes->len > 0;
    if (!stream_send_pb(call, &reply, err))
        return false;
    while (!self->ended)
        if (!gather(self, call, err) || !as_user(&self->call, write_turn, self, err))
            return false;
    if (self->mark && !fiber_offload(leave_mark, self, err))
        return false;

    const GArray *stamps = tree_writer_stamps(self->writer);
    reply = (PbUploadFilesResponse)PB_INIT(UploadFilesResponse);
    for (size_t sent = 0; sent < stamps->len; sent += reply.n_stamps) {
        reply.stamps = &g_array_index(stamps, uint64_t, sent);
        reply.n_stamps = MIN(stamps->len - sent, STAMPS_PER_REPLY);
        if (!stream_send_pb(call, &reply, err))
            return false;
    }
    return true;
}

bool serve_upload_files(stream *call, GError **err)
{
    PbUploadFilesRequest *first = stream_expect(call, PB_TYPE(UploadFilesRequest), err);
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) attributes = g_ptr_array_new_with_free_func(pb_free);
    struct upload self = { .requests = requests, .attributes = attributes };

    if (!first)
        return false;
    g_ptr_array_add(requests, first);
    self.mark = first->mark ? pb_copy(first->mark) : NULL;
    for (size_t i = 0; i < first->n_attributes; i++)
        g_ptr_array_add(attributes, pb_copy(first->attributes[i]));
    bool ok = attributes_check(ATTRIBUTES_OF(first), err) &&
              file_call_begin(&self.call, first->user, first->path, err) &&
              upload(&self, call, err);
    /* Removing a large file that was cut short takes a while. */
    if (self.writer)
        fiber_offload(close_writer, self.writer, NULL);
    pb_free(self.mark);
    file_call_clear(&self.call);
    return ok;
}
