#include "api/cli/views/network.h"

#include "api/cli/views/describe.h"
#include "common/network/companion.h"

static void describe_choice(table *rows, PbNetworkMode mode, const PbNetworkPolicy *policy)
{
    if (mode)
        table_add(rows, "Network:", describe_word(PB_TYPE(NetworkMode), mode), NULL);
    if (policy && *policy->profile)
        table_add(rows, "Profile:", policy->profile, NULL);
}

void describe_policy(table *rows, const PbNetworkPolicy *policy)
{
    if (!policy)
        return;
    describe_choice(rows, policy->mode, policy);
    describe_each(rows, "Allow:", policy->allow, policy->n_allow);
    describe_each(rows, "Deny:", policy->deny, policy->n_deny);
}

void describe_ceiling(table *rows, const PbCeiling *ceiling)
{
    if (ceiling && !ceiling->n_allow)
        table_add(rows, "Ceiling:", "nothing", NULL);
    if (ceiling)
        describe_each(rows, "Ceiling:", ceiling->allow, ceiling->n_allow);
}

void describe_traffic_limits(table *rows, uint32_t connections, uint64_t bytes_per_second)
{
    g_autofree char *size = g_format_size_full(bytes_per_second, G_FORMAT_SIZE_IEC_UNITS);

    if (connections)
        table_add(rows, "Connections:", cell("%u at once", connections), NULL);
    if (bytes_per_second)
        table_add(rows, "Bandwidth:", cell("%s a second", size), NULL);
}

void describe_network(table *rows, const PbNetwork *network)
{
    if (!network)
        return;
    describe_choice(rows, network->mode, network->policy);
    describe_each(rows, "Allow:", network->allow, network->n_allow);
    describe_each(rows, "Deny:", network->deny, network->n_deny);
    for (size_t i = 0; i < network->n_companions; i++)
        for (size_t j = 0; j < network->companions[i]->n_ports; j++)
            table_add(rows, i || j ? "" : "Companions:",
                      cell("%s" COMPANION_DOMAIN ":%u", network->companions[i]->host,
                           network->companions[i]->ports[j]),
                      NULL);
    describe_ceiling(rows, network->ceiling);
    describe_each(rows, "Reachable:", network->reachable, network->n_reachable);
    describe_traffic_limits(rows, network->connections, network->bytes_per_second);
}
