#include "common/network/companion.h"

#define HOST_MAX 40

bool companion_host_check(const char *host, GError **err)
{
    size_t size = strspn(host, G_CSET_a_2_z G_CSET_DIGITS "-");

    return (g_ascii_islower(*host) && !host[size] && size <= HOST_MAX && host[size - 1] != '-') ||
           fail(err, CODE_INVALID_ARGUMENT,
                "\"%.64s\" cannot be a host's name; use up to %d small letters, digits and inner "
                "hyphens, starting with a letter",
                host, HOST_MAX);
}

const PbCompanion *companion_named(const PbEgress *egress, const char *name)
{
    for (size_t i = 0; i < egress->n_companions; i++) {
        const char *host = egress->companions[i]->host;

        if (g_str_has_prefix(name, host) && g_str_equal(name + strlen(host), COMPANION_DOMAIN))
            return egress->companions[i];
    }
    return NULL;
}

bool companion_has_port(const PbCompanion *self, uint32_t port)
{
    for (size_t i = 0; i < self->n_ports; i++)
        if (self->ports[i] == port)
            return true;
    return false;
}
