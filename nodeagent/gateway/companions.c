#include "nodeagent/gateway/companions.h"

#include "common/network/companion.h"
#include "common/tunnel/tunnel.h"
#include "nodeagent/network/layout.h"

/* Half of what a guest's channel takes, so that a companion can still be given commands. */
#define CONNECTIONS_MAX (CHANNEL_CALLS_MAX / 2)
/* It may have to be fetched from the store. */
#define WAKE_MS 300000

static channel *line;

void companions_use(channel *node)
{
    line = node;
    channel_allow_calls(line, GATEWAY_CALLS_MAX);
}

const char *companion_judge(const flow *self)
{
    const PbCompanion *tie = companion_named(self->guest->egress, self->name);

    if (!tie)
        return "the companion has ended";
    return companion_has_port(tie, self->ends.port) ? NULL : "not one of the companion's ports";
}

/* Each name is given its address again, since the guest may have it from an earlier gateway. */
static char *name_at(guest *owner, uint32_t address)
{
    for (size_t i = 0; i < owner->egress->n_companions; i++) {
        g_autofree char *name =
            g_strconcat(owner->egress->companions[i]->host, COMPANION_DOMAIN, NULL);

        if (names_get(owner->names, name)->stand_in == address)
            return g_steal_pointer(&name);
    }
    return NULL;
}

static PbPortData *ask(const flow *self, stream *call, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(WAKE_MS);
    PbCompanionQuery first = PB_INIT(CompanionQuery);

    first.sandbox = self->guest->egress->sandbox;
    first.host = companion_named(self->guest->egress, self->name)->host;
    first.port = self->ends.port;
    /* If the call is already over, receiving says why. */
    stream_send_pb(call, &first, NULL);
    return stream_expect(call, PB_TYPE(PortData), err);
}

static void carry(flow *self)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(stream) call = channel_open(line, METHOD_REACH_COMPANION, &error);
    g_autoptr(PbPortData) first = call ? ask(self, call, &error) : NULL;

    if (!first) {
        flow_cut(self, call ? error->message : "the node carries all the connections that it can");
        return;
    }
    flow_report(self, NULL);
    if (!tunnel_carry(self->client, call, first, &error))
        flow_cut(self, NULL);
}

bool companion_serve(flow *self)
{
    guest *owner = self->guest;

    if (self->cut || !(self->name = name_at(owner, self->ends.address)))
        return false;
    self->basis = BY_COMPANION;
    const char *reason = companion_judge(self);

    if (!reason && owner->to_companions >= CONNECTIONS_MAX)
        reason = "the sandbox has as many connections to its companions as it may";
    if (reason) {
        flow_cut(self, reason);
        return true;
    }
    owner->to_companions++;
    carry(self);
    owner->to_companions--;
    return true;
}
