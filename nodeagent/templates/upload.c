#include "nodeagent/templates/upload.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/random.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/handlers.h"

#define ARCHIVE_GIB_MAX 32
#define ID_BYTES 16
/* It may have to wait for its turn behind other imports. */
#define KEPT_MS ((int64_t)2 * 3600 * 1000)
#define SILENCE_MS 300000

static GHashTable *waiting; /* descriptors, by id */

struct part {
    int fd;
    ProtobufCBinaryData data;
};

static bool write_part(void *arg, GError **err)
{
    const struct part *part = arg;

    for (ssize_t done = 0, count; (size_t)done < part->data.len; done += count)
        if ((count = write(part->fd, part->data.data + done, part->data.len - done)) < 0)
            return fail_errno(err, "save the archive");
    return true;
}

static bool check_room(uint64_t bytes, GError **err)
{
    if (bytes > (uint64_t)ARCHIVE_GIB_MAX << 30)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the archive is over the limit of %d GiB; make the image smaller",
                    ARCHIVE_GIB_MAX);
    return capacity_check_disk(&(PbSettings)PB_INIT(Settings), NULL) ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the node's disk has no room for the archive; ask an operator to free some");
}

static bool receive(stream *call, int fd, GError **err)
{
    for (uint64_t total = 0;;) {
        g_auto(fiber_scope) limit = fiber_limit(SILENCE_MS);
        g_autoptr(PbUploadTemplateInput) input = NULL;

        if (!stream_recv_pb(call, PB_TYPE(UploadTemplateInput), &input, err))
            return false;
        if (!input)
            return total || fail(err, CODE_INVALID_ARGUMENT,
                                 "the archive is empty; make one with `docker save`");
        if (input->input_case != PB_UPLOAD_TEMPLATE_INPUT_DATA)
            return fail(err, CODE_INVALID_ARGUMENT, "only `data` may follow `start`");
        total += input->data.len;
        if (!check_room(total, err) ||
            !fiber_offload(write_part, &(struct part){ fd, input->data }, err))
            return false;
    }
}

int upload_take(const char *id, GError **err)
{
    void *fd = waiting ? g_hash_table_lookup(waiting, id) : NULL;

    if (fd && g_hash_table_remove(waiting, id))
        return GPOINTER_TO_INT(fd);
    fail(err, CODE_FAILED_PRECONDITION, "node %s no longer has the archive; upload it again",
         node_name);
    return -1;
}

static void expire(void *arg)
{
    g_autofree char *id = arg;

    fiber_sleep(KEPT_MS, NULL);
    int fd = upload_take(id, NULL);
    fd_close(&fd);
}

bool serve_receive_archive(sandbox *target, stream *call, GError **err)
{
    scoped_fd int fd = open(PRIVATE_DIR, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    PbArchiveReceipt receipt = PB_INIT(ArchiveReceipt);
    g_autofree char *id = receipt.id = random_id("", ID_BYTES);

    if (fd < 0)
        return fail_errno(err, "make a file for the archive");
    if (!receive(call, fd, err))
        return false;
    if (!waiting)
        waiting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_insert(waiting, g_strdup(id), GINT_TO_POINTER(g_steal_fd(&fd)));
    fiber_go(expire, g_strdup(id));
    return stream_send_pb(call, &receipt, err);
}
