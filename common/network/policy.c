#include "common/network/policy.h"

#include "common/network/rules.h"
#include "common/network/shut.h"

#define NO_NETWORK "the sandbox has no network"
#define DENIED "on the deny list"

struct policy {
    PbNetworkMode mode;
    rules *allow;
    rules *deny;
    rules *ceiling; /* NULL if there is none */
    rules *reachable;
};

char *policy_entry_canonical(const char *text, GError **err)
{
    struct net_entry entry;

    return entry_parse(text, &entry, err) ? entry_format(&entry) : NULL;
}

policy *policy_new(const PbEgress *egress, GError **err)
{
    g_autoptr(policy) self = g_new0(policy, 1);

    self->mode = egress->mode;
    self->allow = rules_new(egress->allow, egress->n_allow, BARE_IS_WEB, err);
    if (!self->allow)
        return NULL;
    /* Whoever denies a host does not mean to leave its other ports open. */
    self->deny = rules_new(egress->deny, egress->n_deny, BARE_IS_ALL_PORTS, err);
    if (!self->deny)
        return NULL;
    self->reachable = rules_new(egress->reachable, egress->n_reachable, BARE_IS_WEB, err);
    if (!self->reachable)
        return NULL;
    if (egress->capped) {
        self->ceiling = rules_new(egress->ceiling, egress->n_ceiling, BARE_IS_WEB, err);
        if (!self->ceiling)
            return NULL;
    }
    return g_steal_pointer(&self);
}

void policy_free(policy *self)
{
    if (!self)
        return;
    rules_free(self->allow);
    rules_free(self->deny);
    rules_free(self->ceiling);
    rules_free(self->reachable);
    g_free(self);
}

const char *policy_judge(const policy *self, const char *name, uint32_t address, uint16_t port,
                         bool udp)
{
    bool full = self->mode == PB_NETWORK_MODE_FULL;

    if (!full && self->mode != PB_NETWORK_MODE_ALLOWLIST)
        return NO_NETWORK;
    if (name && (!*name || *name == '.' || ends_in_number(name)))
        return "not a host name";
    if (rules_match(self->deny, name, address, port))
        return DENIED;
    if (udp && (!full || self->ceiling))
        return "UDP needs the network mode full";
    if (!full && !rules_match(self->allow, name, address, port))
        return "not on the allowlist";
    if (self->ceiling && !rules_match(self->ceiling, name, address, port))
        return "outside the tenant's ceiling";
    return NULL;
}

/* A name resolves if it can be reached on some port. */
const char *policy_judge_lookup(const policy *self, const char *name)
{
    const char *reason = policy_judge(self, name, 0, UNNAMED_PORT, false);

    if (!reason)
        return NULL;

    g_autoptr(GArray) ports = g_array_new(false, false, sizeof(uint16_t));
    rules_list_ports(self->ceiling && self->mode == PB_NETWORK_MODE_FULL ? self->ceiling
                                                                         : self->allow,
                     name, ports);
    if (self->ceiling && rules_match(self->allow, name, 0, UNNAMED_PORT))
        rules_list_ports(self->ceiling, name, ports);
    for (unsigned i = 0; reason && i < ports->len; i++)
        reason = policy_judge(self, name, 0, g_array_index(ports, uint16_t, i), false);
    return reason;
}

const char *policy_judge_denied(const policy *self, const char *name, uint16_t port)
{
    return name && rules_match(self->deny, name, 0, port) ? DENIED : NULL;
}

bool policy_singles_out(const policy *self, uint32_t address, uint16_t port)
{
    return rules_single_out(self->reachable, address, port);
}

const char *policy_judge_address(const policy *self, uint32_t address, uint16_t port)
{
    const struct shut_range *shut = shut_range_of(address);

    if (rules_match(self->deny, NULL, address, port))
        return DENIED;
    if (!shut)
        return NULL;
    if (shut->opening == OPENED_BY_RANGE && rules_match(self->reachable, NULL, address, port))
        return NULL;
    if (shut->opening == OPENED_BY_ADDRESS && policy_singles_out(self, address, port))
        return NULL;
    return shut->reason;
}
