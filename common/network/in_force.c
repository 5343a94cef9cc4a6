#include "common/network/in_force.h"

bool egress_is_open(const PbEgress *egress)
{
    return egress &&
           (egress->mode == PB_NETWORK_MODE_ALLOWLIST || egress->mode == PB_NETWORK_MODE_FULL);
}

PbEgress *egress_complete(const PbEgress *egress, const PbClusterNetwork *cluster)
{
    PbEgress *whole = pb_copy(egress);

    whole->reachable = g_renew(char *, whole->reachable, whole->n_reachable + cluster->n_reachable);
    for (size_t i = 0; i < cluster->n_reachable; i++)
        whole->reachable[whole->n_reachable++] = g_strdup(cluster->reachable[i]);
    return whole;
}

PbNetwork *egress_describe(const PbEgress *egress, const PbClusterNetwork *cluster)
{
    PbNetwork network = PB_INIT(Network);
    PbCeiling ceiling = PB_INIT(Ceiling);

    network.mode = PB_NETWORK_MODE_NONE;
    if (egress) {
        network.companions = egress->companions;
        network.n_companions = egress->n_companions;
    }
    if (!egress_is_open(egress))
        return pb_copy(&network);

    g_autoptr(PbEgress) whole = egress_complete(egress, cluster);
    network.mode = whole->mode;
    network.allow = whole->allow;
    network.n_allow = whole->n_allow;
    network.deny = whole->deny;
    network.n_deny = whole->n_deny;
    ceiling.allow = whole->ceiling;
    ceiling.n_allow = whole->n_ceiling;
    network.ceiling = whole->capped ? &ceiling : NULL;
    network.reachable = whole->reachable;
    network.n_reachable = whole->n_reachable;
    network.connections = whole->connections_max;
    network.bytes_per_second = whole->bytes_per_second;
    return pb_copy(&network);
}
