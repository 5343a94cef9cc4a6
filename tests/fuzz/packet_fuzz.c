/* A packet that the firewall refused. */
#include "nodeagent/gateway/wire/dns.h"
#include "nodeagent/gateway/wire/packet.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct packet packet;

    if (packet_read(data, size, &packet) && packet.payload) {
        g_assert(packet.payload > data && packet.payload + packet.payload_size == data + size);
        query_free(query_read(packet.payload, packet.payload_size));
    }
    return 0;
}
