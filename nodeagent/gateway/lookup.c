#include "nodeagent/gateway/lookup.h"

#include "common/network/companion.h"
#include "nodeagent/gateway/datagram.h"
#include "nodeagent/gateway/events.h"
#include "nodeagent/gateway/pump.h"
#include "nodeagent/gateway/settings.h"

/* Short, so that a guest soon asks a new gateway again, and meets a changed policy. */
#define TTL 5
#define IDLE_MS 10000

/* A NULL reason says that it is allowed. */
static void report(guest *owner, const query *asked, const char *reason)
{
    PbEgressEvent event = PB_INIT(EgressEvent);

    event.allowed = !reason;
    event.protocol = "dns";
    event.name = (char *)asked->name;
    event.reason = (char *)(reason ?: "");
    event_report(owner, &event);
}

void lookup_report_refusal(guest *owner, const query *asked, const char *reason)
{
    /* A resolver asks for both kinds of address, and that is one lookup to its user. */
    if (asked->type != LDNS_RR_TYPE_AAAA || !g_str_equal(asked->name, owner->last_refused_lookup))
        report(owner, asked, reason);
    g_strlcpy(owner->last_refused_lookup, asked->name, sizeof owner->last_refused_lookup);
}

/* IPv6 is not carried, and the others would offer more addresses, HTTP/3 and keys for ECH. */
static bool is_withheld(ldns_rr_type type)
{
    return type == LDNS_RR_TYPE_AAAA || type == LDNS_RR_TYPE_SVCB || type == LDNS_RR_TYPE_HTTPS ||
           (type >= LDNS_RR_TYPE_TKEY && type <= LDNS_RR_TYPE_ANY);
}

/* What a shut range holds is not the guest's to learn. */
static bool may_see(const guest *owner, const struct resolution *found)
{
    for (unsigned i = 0; i < found->count; i++)
        if (is_stand_in(found->addresses[i]) ||
            policy_judge_address(owner->policy, found->addresses[i], 0))
            return false;
    return guest_is_unrestricted(owner);
}

static bool add_addresses(guest *owner, query *asked, GError **err)
{
    struct resolution found;

    if (!settings.proxy.resolves) {
        if (!names_resolve(owner->names, asked->name, &found, err))
            return false;
        if (!found.count || may_see(owner, &found)) {
            for (unsigned i = 0; i < found.count; i++)
                query_add_address(asked, found.addresses[i], TTL);
            return true;
        }
    }
    query_add_address(asked, names_get(owner->names, asked->name)->stand_in, TTL);
    return true;
}

static bool add_records(query *asked, GError **err)
{
    g_autoptr(ldns_pkt) upstream = resolver_ask(asked->name, asked->type, err);

    if (upstream)
        query_add_records(asked, upstream);
    return upstream != NULL;
}

static ldns_pkt_rcode resolve_companion(guest *owner, query *asked)
{
    if (asked->type == LDNS_RR_TYPE_A)
        query_add_address(asked, names_get(owner->names, asked->name)->stand_in, TTL);
    return LDNS_RCODE_NOERROR;
}

static ldns_pkt_rcode resolve(const flow *self, query *asked)
{
    guest *owner = self->guest;
    g_autoptr(GError) error = NULL;
    const char *reason = flow_judge(self) ?: policy_judge_lookup(owner->policy, asked->name);

    if (companion_named(owner->egress, asked->name))
        return resolve_companion(owner, asked);
    /* Clients take any other answer for a fault that may pass, and try again for a while. */
    if (reason) {
        lookup_report_refusal(owner, asked, reason);
        return LDNS_RCODE_NXDOMAIN;
    }
    if (is_withheld(asked->type))
        return LDNS_RCODE_NOERROR;
    report(owner, asked, NULL);
    if (asked->type == LDNS_RR_TYPE_A ? add_addresses(owner, asked, &error)
                                      : add_records(asked, &error))
        return LDNS_RCODE_NOERROR;
    if (!self->cut)
        report(owner, asked, error->message);
    return error_code(error) == CODE_NOT_FOUND ? LDNS_RCODE_NXDOMAIN : LDNS_RCODE_SERVFAIL;
}

static void serve_datagram(flow *self)
{
    g_autoptr(query) asked = self->data;

    if (self->cut)
        return;
    g_autoptr(GBytes) answer = query_answer(asked, resolve(self, asked), true);
    if (!self->cut)
        datagram_reply(&self->ends, g_bytes_get_data(answer, NULL), g_bytes_get_size(answer));
}

void lookup_start(guest *owner, const struct ends *ends, const void *data, size_t size)
{
    query *asked = query_read(data, size);
    flow *self = asked ? flow_start(owner, FLOW_LOOKUP, ends, serve_datagram) : NULL;

    if (self) {
        self->data = asked;
        return;
    }
    if (!asked)
        report(owner, &(query){ 0 }, "not a DNS query");
    query_free(asked);
    datagram_refuse(ends, ICMP_PKT_FILTERED);
}

static bool read_exactly(flow *self, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t count = size - done;

        if (!pump_read(self, self->client, (char *)buffer + done, &count) || !count)
            return false;
        done += count;
    }
    return true;
}

static query *read_query(flow *self)
{
    g_auto(fiber_scope) limit = fiber_limit(IDLE_MS);
    uint8_t message[DNS_DATAGRAM_MAX];
    uint16_t size;

    if (!read_exactly(self, &size, sizeof size) || ntohs(size) > sizeof message ||
        !read_exactly(self, message, ntohs(size)))
        return NULL;
    return query_read(message, ntohs(size));
}

void lookup_serve_connection(flow *self)
{
    for (;;) {
        g_autoptr(query) asked = read_query(self);

        if (!asked)
            return;
        g_autoptr(GByteArray) answer =
            g_bytes_unref_to_array(query_answer(asked, resolve(self, asked), false));
        g_byte_array_prepend(answer, (const uint8_t *)&(uint16_t){ htons(answer->len) }, 2);
        if (!pump_write(self, self->client, answer->data, answer->len))
            return;
    }
}
