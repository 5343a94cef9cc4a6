/* A guest's DNS query. Its name must be plain, and its answer must fit. */
#include "nodeagent/gateway/wire/dns.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(query) asked = query_read(data, size);

    if (!asked)
        return 0;
    g_assert(!asked->name[strspn(asked->name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]);
    for (size_t i = 0; i < size % 64; i++)
        query_add_address(asked, i, 1);
    g_autoptr(GBytes) answer = query_answer(asked, LDNS_RCODE_NOERROR, true);
    g_assert(g_bytes_get_size(answer) <= DNS_DATAGRAM_MAX);
    g_assert(memcmp(g_bytes_get_data(answer, NULL), data, sizeof(uint16_t)) == 0);
    return 0;
}
