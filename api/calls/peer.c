#include "api/calls/peer.h"

#define PAUSE_MS 1000

bool fail_malformed(GError **err)
{
    return fail(err, CODE_INTERNAL,
                "the sandbox sent a malformed reply; if this goes on, destroy the sandbox");
}

bool error_may_pass(const GError *error)
{
    return error_code(error) == CODE_UNAVAILABLE || error_is_throttling(error);
}

bool pause_to_retry(GError **err)
{
    /* Those who were refused together should not come back together. */
    return fiber_sleep(g_random_int_range(PAUSE_MS / 2, PAUSE_MS), err);
}

static stream *begin(const struct peer *self, enum method_id method, const void *request,
                     void **first_reply, GError **err)
{
    do {
        g_autoptr(GError) error = NULL;
        g_autoptr(stream) call = self->open(self->arg, method, err);

        if (!call)
            return NULL;
        /* If this fails, the reply says why. */
        if (stream_send_pb(call, request, NULL) && !methods[method].client_streams)
            stream_end(call, NULL);
        if ((*first_reply = stream_expect(call, methods[method].response, &error)))
            return g_steal_pointer(&call);
        if (!error_is_throttling(error)) {
            fail_with(err, error);
            return NULL;
        }
    } while (pause_to_retry(err));
    return NULL;
}

bool peer_ask(const struct peer *self, enum method_id method, const void *request, peer_reply_fn fn,
              void *arg, GError **err)
{
    void *reply = NULL;
    g_autoptr(stream) call = begin(self, method, request, &reply, err);
    bool ok = call != NULL;

    while (ok && reply) {
        ok = fn(&reply, arg, err);
        g_clear_pointer(&reply, pb_free);
        ok = ok && stream_recv_pb(call, methods[method].response, &reply, err);
    }
    return ok;
}

static bool keep_reply(void **reply, void *kept, GError **err)
{
    pb_free(*(void **)kept);
    *(void **)kept = g_steal_pointer(reply);
    return true;
}

void *peer_call(const struct peer *self, enum method_id method, const void *request, GError **err)
{
    void *reply = NULL;

    if (!peer_ask(self, method, request, keep_reply, &reply, err))
        g_clear_pointer(&reply, pb_free);
    return reply;
}

static char **text_field(void *message, const char *name)
{
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)message)->descriptor;

    return G_STRUCT_MEMBER_P(message,
                             protobuf_c_message_descriptor_get_field_by_name(type, name)->offset);
}

bool peer_list(const struct peer *self, enum method_id method, void *request, peer_reply_fn fn,
               void *arg, GError **err)
{
    g_autofree char *token = NULL;
    bool ok;

    do {
        *text_field(request, "page_token") = token;
        void *page = peer_call(self, method, request, err);

        *text_field(request, "page_token") = NULL;
        g_free(token);
        token = page ? g_strdup(*text_field(page, "next_page_token")) : NULL;
        ok = page && (!fn || fn(&page, arg, err));
        pb_free(page);
    } while (ok && *token);
    return ok;
}

stream *upload_open(const struct peer *self, PbUploadFilesRequest *first, char **top, GError **err)
{
    g_autoptr(PbUploadFilesResponse) reply = NULL;

    first->sandbox = self->sandbox;
    first->user = self->user;
    stream *call = begin(self, METHOD_UPLOAD_FILES, first, (void **)&reply, err);
    if (call && top)
        *top = g_strdup(reply->path);
    return call;
}

bool upload_send(stream *call, PbTreeItem **items, size_t count, GError **err)
{
    PbUploadFilesRequest request = PB_INIT(UploadFilesRequest);
    g_autoptr(GBytes) reply = NULL;

    request.items = items;
    request.n_items = count;
    if (!fiber_check(err))
        return false;
    /* The call's status says why a send failed. */
    return stream_send_pb(call, &request, NULL) ||
           (stream_recv(call, &reply, err) && fail_malformed(err));
}

bool upload_finish(stream *call, uint64_t *stamps, size_t count, GError **err)
{
    stream_end(call, NULL);
    for (size_t filled = 0;;) {
        g_autoptr(PbUploadFilesResponse) reply = NULL;

        if (!stream_recv_pb(call, PB_TYPE(UploadFilesResponse), &reply, err))
            return false;
        if (!reply)
            return filled == count || fail_malformed(err);
        if (!reply->n_stamps || reply->n_stamps > count - filled)
            return fail_malformed(err);
        memcpy(stamps + filled, reply->stamps, reply->n_stamps * sizeof *stamps);
        filled += reply->n_stamps;
    }
}
