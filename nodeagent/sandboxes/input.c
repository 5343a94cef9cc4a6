#include "nodeagent/sandboxes/input.h"

/* A call holds one message while it waits. Smaller ones are bounded by the number of calls. */
#define LARGE_BYTES ((size_t)512 << 10)
#define TENANT_WAITING_MAX ((size_t)256 << 20)
/* The SDKs upload in messages of 1 to 2 MiB, and may do so to every sandbox on a node at once. */
#define UPLOAD_BYTES ((size_t)3 << 20)
#define TENANT_UPLOADING_MAX ((size_t)1 << 30)

/* By interned name. */
static size_t count_waiting(const char *tenant, ssize_t change)
{
    static GHashTable *waiting;

    waiting = waiting ?: g_hash_table_new(NULL, NULL);
    size_t bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(waiting, tenant)) + change;

    g_hash_table_insert(waiting, (void *)tenant, GSIZE_TO_POINTER(bytes));
    return bytes;
}

/* Sets *err only for a refusal. The reader learns by itself why a call is over. */
static bool send_large(const struct input *self, GBytes *message, GError **err)
{
    const char *tenant = g_intern_string(self->target->placement->tenant);
    ssize_t size = (ssize_t)g_bytes_get_size(message);
    size_t most = (size_t)size <= UPLOAD_BYTES ? TENANT_UPLOADING_MAX : TENANT_WAITING_MAX;
    bool ok = count_waiting(tenant, size) <= most
                  ? stream_send(self->to, message, NULL)
                  : fail(err, CODE_RESOURCE_EXHAUSTED,
                         "this tenant's sandboxes have %zu MiB of input unread on their node; send "
                         "messages of up to %zu KiB, or fewer at once",
                         most >> 20, LARGE_BYTES >> 10);

    count_waiting(tenant, -size);
    return ok;
}

static bool send_one(GBytes *message, void *input, GError **err)
{
    struct input *self = input;
    /* An API server keeps each call's first message too, and so bounds those. */
    bool counted = self->past_first && g_bytes_get_size(message) > LARGE_BYTES;

    self->past_first = true;
    return counted ? send_large(self, message, err) : stream_send(self->to, message, NULL);
}

void input_relay(void *input)
{
    const struct input *self = input;

    stream_carry(self->from, self->to, send_one, input);
}
