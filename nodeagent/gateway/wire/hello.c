#include "nodeagent/gateway/wire/hello.h"

#include <glib.h>
#include <string.h>

#define RANDOM_SIZE 32
#define SERVER_NAME 0
#define HOST_NAME 0

struct span {
    const uint8_t *data;
    size_t size;
};

static bool take(struct span *from, size_t size, struct span *part)
{
    if (size > from->size)
        return false;
    *part = (struct span){ from->data, size };
    *from = (struct span){ from->data + size, from->size - size };
    return true;
}

static bool take_number(struct span *from, size_t width, size_t *number)
{
    struct span bytes;

    if (!take(from, width, &bytes))
        return false;
    *number = 0;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | bytes.data[i];
    return true;
}

/* A length of that width, and then so many bytes. */
static bool take_vector(struct span *from, size_t width, struct span *part)
{
    size_t size;

    return take_number(from, width, &size) && take(from, size, part);
}

/* Exactly one, since servers differ in which of two they follow. */
static bool read_server_name(struct span extension, char name[static NAME_SIZE])
{
    struct span list;
    struct span text;
    size_t type;

    return take_vector(&extension, 2, &list) && !extension.size && take_number(&list, 1, &type) &&
           type == HOST_NAME && take_vector(&list, 2, &text) && !list.size &&
           name_read((const char *)text.data, text.size, name);
}

/* Encrypted Client Hello in each of its drafts, and Encrypted SNI before it. */
static bool is_encrypted_name(size_t type)
{
    return (type >= 0xfe08 && type <= 0xfe0d) || type == 0xffce;
}

bool hello_read(const uint8_t *data, size_t size, struct hello *hello)
{
    struct span rest = { data, size };
    struct span extensions = { 0 };
    struct span skipped;
    bool named = false;

    *hello = (struct hello){ 0 };
    /* The version and the random, the session, the ciphers and the compression methods. */
    if (!take(&rest, 2 + RANDOM_SIZE, &skipped) || !take_vector(&rest, 1, &skipped) ||
        !take_vector(&rest, 2, &skipped) || !take_vector(&rest, 1, &skipped) ||
        (rest.size && !take_vector(&rest, 2, &extensions)) || rest.size)
        return false;
    while (extensions.size) {
        struct span extension;
        size_t type;

        if (!take_number(&extensions, 2, &type) || !take_vector(&extensions, 2, &extension) ||
            (type == SERVER_NAME && (named || !read_server_name(extension, hello->name))))
            return false;
        named |= type == SERVER_NAME;
        hello->hides_name |= is_encrypted_name(type);
    }
    return true;
}

bool hello_is_asked_again(const uint8_t from_server[static TLS_RETRY_SIZE])
{
    /* A ServerHello asks by having this as its random. */
    static uint8_t retry[RANDOM_SIZE];

    if (!*retry) {
        g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

        g_checksum_update(sum, (const guchar *)"HelloRetryRequest", -1);
        g_checksum_get_digest(sum, retry, &(gsize){ sizeof retry });
    }
    return *from_server == TLS_HANDSHAKE &&
           memcmp(from_server + TLS_RETRY_SIZE - RANDOM_SIZE, retry, RANDOM_SIZE) == 0;
}
