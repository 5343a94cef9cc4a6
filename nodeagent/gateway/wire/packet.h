/* IPv4 packets: those that the firewall refused, and the headers of what is sent to guests. */
#pragma once

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <stdbool.h>
#include <stddef.h>

/* In host byte order. */
struct ends {
    uint32_t guest;
    uint32_t address;
    uint16_t guest_port;
    uint16_t port;
};

struct packet {
    struct ends ends; /* the ports are 0 but for TCP and UDP */
    uint8_t protocol;
    const uint8_t *payload; /* of UDP */
    size_t payload_size;
};

/* From its start, however much was cut off. False for TCP that is no attempt to connect. */
bool packet_read(const uint8_t *data, size_t size, struct packet *packet);

/* ICMP that tells a guest that its datagram did not arrive. */
struct unreachable {
    struct icmphdr icmp;
    struct iphdr ip;
    struct udphdr udp;
};

struct unreachable unreachable_for(const struct ends *ends, uint8_t code);
