/* What a guest sends on a TCP connection. However it is split, the same names must be judged. */
#include <string.h>

#include "nodeagent/gateway/wire/inspector.h"
#include "tests/fuzz/fuzz.h"

/* A refusal to upgrade, or else a server's request for a second hello. */
static void answer(inspector *reader, const char *protocol)
{
    static const char refusal[] = "HTTP/1.1 200 OK\r\n\r\n";
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t retry[43] = { 22, 3, 3, 0, 38, 2, 0, 0, 34, 3, 3 };

    g_checksum_update(sum, (const guchar *)"HelloRetryRequest", -1);
    g_checksum_get_digest(sum, retry + 11, &(gsize){ 32 });
    g_assert(g_str_equal(protocol, "tls") ? inspector_hear(reader, retry, sizeof retry)
                                          : inspector_hear(reader, refusal, strlen(refusal)));
}

static char *names_in(enum rigor rigor, const uint8_t *data, size_t size, size_t piece)
{
    g_autoptr(inspector) reader = inspector_new(rigor);
    GString *names = g_string_new(NULL);
    size_t fed = 0;
    size_t passed = 0;

    for (;;) {
        struct finding found = inspector_next(reader);

        g_assert(passed + found.size <= fed);
        /* Only an upgrade that is dropped changes a byte. */
        g_assert(!found.size || memcmp(found.data, data + passed, found.size) == 0 ||
                 memmem(found.data, found.size, "Dropped:", strlen("Dropped:")));
        passed += found.size;
        if (found.kind == FOUND_HEAD)
            g_string_append_printf(names, "%s;", found.name ?: "");
        if (rigor == RIGOR_WEB) {
            g_assert(found.kind != FOUND_HEAD || found.name);
            g_assert(!passed || names->len);
        }
        if (found.asks)
            answer(reader, found.protocol);
        if (found.kind == FOUND_END)
            g_assert(passed == fed);
        if (found.kind >= FOUND_END || (found.kind == FOUND_NOTHING && fed == size))
            return g_string_free(names, FALSE);
        if (found.kind == FOUND_NOTHING) {
            inspector_feed(reader, data + fed, MIN(piece, size - fed));
            fed += MIN(piece, size - fed);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum rigor rigor = RIGOR_LOOSE; rigor <= RIGOR_WEB; rigor++) {
        g_autofree char *whole = names_in(rigor, data, size, size);
        g_autofree char *split = names_in(rigor, data, size, 1 + size % 7);

        g_assert_cmpstr(whole, ==, split);
    }
    return 0;
}
