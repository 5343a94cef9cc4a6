#include "nodeagent/gateway/guest.h"

#include "common/grant/interception.h"
#include "common/network/entry.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/layout.h"

static guest *slots[SLOT_COUNT];

guest *guest_new(void)
{
    guest *self = g_rc_box_new0(guest);

    self->names = names_new();
    self->exchanges = g_hash_table_new(g_int64_hash, g_int64_equal);
    return self;
}

guest *guest_ref(guest *self)
{
    return g_rc_box_acquire(self);
}

static void clear(void *arg)
{
    guest *self = arg;

    g_hash_table_unref(self->exchanges);
    names_free(self->names);
    interceptor_free(self->interceptor);
    policy_free(self->policy);
    pb_free(self->egress);
}

void guest_unref(guest *self)
{
    g_rc_box_release_full(self, clear);
}

bool guest_update(guest *self, PbEgress *egress, GError **err)
{
    g_autoptr(PbInterception) secrets = g_steal_pointer(&egress->interception);

    if (self->egress && self->egress->bytes_per_second != egress->bytes_per_second)
        self->paid_until_us = 0;
    pb_free(self->egress);
    self->egress = egress;
    policy_free(self->policy);
    self->policy = policy_new(egress, err);
    if (secrets && !self->interceptor)
        self->interceptor = interceptor_new();
    bool ok =
        self->policy && (!self->interceptor || interceptor_update(self->interceptor, secrets, err));
    interception_blank(secrets);
    return ok;
}

bool guest_is_unrestricted(const guest *self)
{
    return self->egress->mode == PB_NETWORK_MODE_FULL && !self->egress->capped;
}

/* In mode full, it is the ceiling that lists what may be reached. */
static bool read_entry(const guest *self, size_t index, struct net_entry *entry)
{
    const PbEgress *egress = self->egress;
    bool full = egress->mode == PB_NETWORK_MODE_FULL;

    return index < (full ? egress->n_ceiling : egress->n_allow) &&
           entry_parse((full ? egress->ceiling : egress->allow)[index], entry, NULL);
}

bool guest_lists_port(const guest *self, uint16_t port)
{
    struct net_entry entry;

    for (size_t i = 0; read_entry(self, i, &entry); i++)
        if (*entry.name && entry.port == port)
            return true;
    return false;
}

const struct known_name *guest_name_at(guest *self, uint32_t address)
{
    struct net_entry entry;

    if (is_stand_in(address) && !names_at(self->names, address))
        for (size_t i = 0; read_entry(self, i, &entry); i++)
            if (*entry.name && *entry.name != '.' && stand_in_for(entry.name) == address)
                names_get(self->names, entry.name);
    return names_at(self->names, address);
}

guest **guest_slot(uint32_t number)
{
    return number < SLOT_COUNT ? &slots[number] : NULL;
}

guest *guest_at(uint32_t address)
{
    guest **slot = guest_slot(slot_of_guest(address));

    return slot ? *slot : NULL;
}
