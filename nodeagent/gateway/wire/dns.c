#include "nodeagent/gateway/wire/dns.h"

static const ldns_rr *question_of(const query *self)
{
    return ldns_rr_list_rr(ldns_pkt_question(self->packet), 0);
}

static void read_name(query *self)
{
    /* A dot or a strange byte within a label is written with a backslash, which no name has. */
    g_autofree char *text = ldns_rdf2str(ldns_rr_owner(question_of(self)));

    if (ldns_rr_get_class(question_of(self)) != LDNS_RR_CLASS_IN || !text ||
        !name_read(text, strlen(text), self->name))
        *self->name = '\0';
}

query *query_read(const void *data, size_t size)
{
    g_autoptr(query) self = g_new0(query, 1);
    const uint8_t *wire = data;

    /* The header is checked first, so that ldns reads no record but the question and EDNS's. */
    if (size < LDNS_HEADER_SIZE || size > DNS_DATAGRAM_MAX || LDNS_QR_WIRE(wire) ||
        LDNS_OPCODE_WIRE(wire) != LDNS_PACKET_QUERY || LDNS_QDCOUNT(wire) != 1 ||
        LDNS_ANCOUNT(wire) || LDNS_NSCOUNT(wire) || LDNS_ARCOUNT(wire) > 1 ||
        ldns_wire2pkt(&self->packet, wire, size) != LDNS_STATUS_OK || !question_of(self))
        return NULL;
    self->type = ldns_rr_get_type(question_of(self));
    read_name(self);
    self->reply = ldns_pkt_new();
    ldns_pkt_set_id(self->reply, ldns_pkt_id(self->packet));
    ldns_pkt_set_qr(self->reply, true);
    ldns_pkt_set_rd(self->reply, ldns_pkt_rd(self->packet));
    ldns_pkt_set_ra(self->reply, true);
    if (ldns_pkt_edns(self->packet))
        ldns_pkt_set_edns_udp_size(self->reply, DNS_DATAGRAM_MAX);
    ldns_pkt_push_rr(self->reply, LDNS_SECTION_QUESTION, ldns_rr_clone(question_of(self)));
    return g_steal_pointer(&self);
}

void query_free(query *self)
{
    if (!self)
        return;
    ldns_pkt_free(self->packet);
    ldns_pkt_free(self->reply);
    g_free(self);
}

/* Takes the record. */
static void add(query *self, ldns_rr *record)
{
    ldns_rdf_deep_free(ldns_rr_owner(record));
    ldns_rr_set_owner(record, ldns_rdf_clone(ldns_rr_owner(question_of(self))));
    ldns_pkt_push_rr(self->reply, LDNS_SECTION_ANSWER, record);
}

void query_add_address(query *self, uint32_t address, uint32_t ttl)
{
    ldns_rr *record = ldns_rr_new();

    ldns_rr_set_type(record, LDNS_RR_TYPE_A);
    ldns_rr_set_ttl(record, ttl);
    ldns_rr_push_rdf(record, ldns_native2rdf_int32(LDNS_RDF_TYPE_A, address));
    add(self, record);
}

void query_add_records(query *self, const ldns_pkt *upstream)
{
    const ldns_rr_list *records = ldns_pkt_answer(upstream);

    for (size_t i = 0; i < ldns_rr_list_rr_count(records); i++)
        if (ldns_rr_get_type(ldns_rr_list_rr(records, i)) == self->type)
            add(self, ldns_rr_clone(ldns_rr_list_rr(records, i)));
}

static GBytes *pack(const ldns_pkt *packet)
{
    uint8_t *wire = NULL;
    size_t size = 0;

    ldns_pkt2wire(&wire, packet, &size);
    return g_bytes_new_with_free_func(wire, size, free, wire);
}

GBytes *query_answer(query *self, ldns_pkt_rcode code, bool in_datagram)
{
    size_t room = CLAMP(ldns_pkt_edns_udp_size(self->packet), LDNS_MIN_BUFLEN, DNS_DATAGRAM_MAX);

    ldns_pkt_set_rcode(self->reply, code);
    g_autoptr(GBytes) whole = pack(self->reply);
    if (g_bytes_get_size(whole) <= (in_datagram ? room : UINT16_MAX))
        return g_steal_pointer(&whole);
    for (ldns_rr *record; (record = ldns_rr_list_pop_rr(ldns_pkt_answer(self->reply)));)
        ldns_rr_free(record);
    ldns_pkt_set_ancount(self->reply, 0);
    ldns_pkt_set_tc(self->reply, true);
    return pack(self->reply);
}
