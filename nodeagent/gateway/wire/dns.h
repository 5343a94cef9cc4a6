/* DNS messages from and to guests. Nothing of a query is passed on but its name and its type. */
#pragma once

/* First, or ldns defines a bool of its own. */
#include <stdbool.h>

#include <glib.h>
#include <ldns/ldns.h>

#include "nodeagent/gateway/wire/name.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ldns_pkt, ldns_pkt_free)

/* Of a query, and of an answer in a datagram. */
#define DNS_DATAGRAM_MAX 1232

typedef struct query {
    ldns_pkt *packet;
    ldns_rr_type type;
    char name[NAME_SIZE]; /* "" if it is no host's name, or not about the Internet */
    /* Becomes the answer. */
    ldns_pkt *reply;
} query;

/* NULL unless it is a query with one question. */
query *query_read(const void *data, size_t size);
void query_free(query *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(query, query_free)

void query_add_address(query *self, uint32_t address, uint32_t ttl);

/* Copies the records of the type that was asked for, under the name that was asked about. */
void query_add_records(query *self, const ldns_pkt *upstream);

/* In a datagram, an answer that is too large only says so. */
GBytes *query_answer(query *self, ldns_pkt_rcode code, bool in_datagram);
