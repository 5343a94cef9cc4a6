#include "nodeagent/gateway/wire/packet.h"

#include <netinet/tcp.h>
#include <string.h>

static bool read_tcp(const uint8_t *data, size_t size, struct packet *packet)
{
    struct tcphdr tcp;

    if (size < sizeof tcp)
        return false;
    memcpy(&tcp, data, sizeof tcp);
    packet->ends.guest_port = ntohs(tcp.th_sport);
    packet->ends.port = ntohs(tcp.th_dport);
    return tcp.th_flags & TH_SYN;
}

static bool read_udp(const uint8_t *data, size_t size, struct packet *packet)
{
    struct udphdr udp;

    if (size < sizeof udp)
        return false;
    memcpy(&udp, data, sizeof udp);
    packet->ends.guest_port = ntohs(udp.uh_sport);
    packet->ends.port = ntohs(udp.uh_dport);
    packet->payload = data + sizeof udp;
    packet->payload_size = size - sizeof udp;
    return true;
}

bool packet_read(const uint8_t *data, size_t size, struct packet *packet)
{
    struct iphdr ip;

    if (size < sizeof ip)
        return false;
    memcpy(&ip, data, sizeof ip);
    size_t header = ip.ihl * sizeof(uint32_t);
    if (ip.version != IPVERSION || header < sizeof ip || header > size)
        return false;
    *packet = (struct packet){ { ntohl(ip.saddr), ntohl(ip.daddr) }, ip.protocol };
    if (ip.protocol == IPPROTO_TCP)
        return read_tcp(data + header, size - header, packet);
    return ip.protocol != IPPROTO_UDP || read_udp(data + header, size - header, packet);
}

/* RFC 1071, of an even number of bytes. The result has their byte order. */
static uint16_t checksum(const void *data, size_t size)
{
    uint32_t sum = 0;

    for (size_t at = 0; at < size; at += sizeof(uint16_t)) {
        uint16_t word;

        memcpy(&word, (const char *)data + at, sizeof word);
        sum += word;
    }
    while (sum > UINT16_MAX)
        sum = (sum >> 16) + (sum & UINT16_MAX);
    return ~sum;
}

struct unreachable unreachable_for(const struct ends *ends, uint8_t code)
{
    struct unreachable message = {
        .icmp = { .type = ICMP_DEST_UNREACH, .code = code },
        .ip = {
            .version = IPVERSION,
            .ihl = sizeof message.ip / sizeof(uint32_t),
            .tot_len = htons(sizeof message.ip + sizeof message.udp),
            .ttl = IPDEFTTL,
            .protocol = IPPROTO_UDP,
            .saddr = htonl(ends->guest),
            .daddr = htonl(ends->address),
        },
        .udp = { .uh_sport = htons(ends->guest_port), .uh_dport = htons(ends->port) },
    };

    message.ip.check = checksum(&message.ip, sizeof message.ip);
    message.icmp.checksum = checksum(&message, sizeof message);
    return message;
}
