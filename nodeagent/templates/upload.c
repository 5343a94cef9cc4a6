#include "nodeagent/templates/upload.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/handlers.h"

#define ARCHIVE_GIB_MAX 32
#define ID_BYTES 16
#define SILENCE_MS 300000

struct upload {
    const char *tenant, *id;
    int fd; /* -1 once it is taken */
    uint64_t bytes;
};

static GQueue uploads;

struct part {
    int fd;
    ProtobufCBinaryData data;
};

static bool write_part(void *arg, GError **err)
{
    const struct part *part = arg;

    return write_all(part->fd, part->data.data, part->data.len) ||
           fail_errno(err, "save the archive");
}

static bool check_room(const struct upload *self, GError **err)
{
    uint64_t total = 0;

    for (const GList *each = uploads.head; each; each = each->next) {
        const struct upload *one = each->data;

        total += g_str_equal(one->tenant, self->tenant) ? one->bytes : 0;
    }
    if (total > (uint64_t)ARCHIVE_GIB_MAX << 30)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "this tenant's uploads are over %d GiB together; send fewer at once, or a "
                    "smaller archive",
                    ARCHIVE_GIB_MAX);
    return capacity_check_disk(&(PbSettings)PB_INIT(Settings), NULL) ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the node's disk has no room for the archive; ask an operator to free some");
}

static bool receive(stream *call, struct upload *self, GError **err)
{
    for (;;) {
        g_auto(fiber_scope) limit = fiber_limit(SILENCE_MS);
        g_autoptr(PbUploadTemplateInput) input = NULL;

        if (!stream_recv_pb(call, PB_TYPE(UploadTemplateInput), &input, err))
            return false;
        if (!input)
            return self->bytes || fail(err, CODE_INVALID_ARGUMENT,
                                       "the archive is empty; make one with `docker save`");
        if (input->input_case != PB_UPLOAD_TEMPLATE_INPUT_DATA)
            return fail(err, CODE_INVALID_ARGUMENT, "only `data` may follow `start`");
        self->bytes += input->data.len;
        if (!check_room(self, err) ||
            !fiber_offload(write_part, &(struct part){ self->fd, input->data }, err))
            return false;
    }
}

int upload_take(const char *id, GError **err)
{
    for (const GList *each = uploads.head; each; each = each->next) {
        struct upload *one = each->data;

        if (one->fd >= 0 && g_str_equal(one->id, id))
            return g_steal_fd(&one->fd);
    }
    fail(err, CODE_FAILED_PRECONDITION, "node %s no longer has the archive; upload it again",
         node_name);
    return -1;
}

bool serve_receive_archive(sandbox *target, stream *call, GError **err)
{
    g_autoptr(PbUploadTemplateInput) first = stream_expect(call, PB_TYPE(UploadTemplateInput), err);
    PbArchiveReceipt receipt = PB_INIT(ArchiveReceipt);
    g_autofree char *id = receipt.id = random_id("", ID_BYTES);
    struct waitq hung_up = { 0 };

    if (!first || first->input_case != PB_UPLOAD_TEMPLATE_INPUT_START)
        return first && fail(err, CODE_INVALID_ARGUMENT, "the first message must be `start`");
    struct upload self = { first->start->name, id,
                           open(PRIVATE_DIR, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) };
    if (self.fd < 0)
        return fail_errno(err, "make a file for the archive");
    g_queue_push_tail(&uploads, &self);
    bool ok = receive(call, &self, err) && stream_send_pb(call, &receipt, err) &&
              waitq_wait(&hung_up, err);
    g_queue_remove(&uploads, &self);
    fd_close(&self.fd);
    return ok;
}
