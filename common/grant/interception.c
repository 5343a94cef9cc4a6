#include "common/grant/interception.h"

/* An empty field may be protobuf-c's constant, of which this then writes nothing. */
static void wipe(char *text)
{
    explicit_bzero(text, strlen(text));
}

void interception_blank(PbInterception *self)
{
    for (size_t i = 0; self && i < self->n_credentials; i++) {
        wipe(self->credentials[i]->secret);
        wipe(self->credentials[i]->certificate);
        wipe(self->credentials[i]->key);
    }
}

const PbGrantTarget *grant_target(const PbGrant *grant, const char *domain, uint16_t port)
{
    for (size_t i = 0; i < grant->n_targets; i++)
        if (grant->targets[i]->port == port && g_str_equal(grant->targets[i]->domain, domain))
            return grant->targets[i];
    return NULL;
}
