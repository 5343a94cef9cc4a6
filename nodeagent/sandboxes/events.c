#include "nodeagent/sandboxes/events.h"

#include "common/base/screen.h"

#define EXIT_CODE_MAX 255

bool fail_malformed(GError **err)
{
    return fail(err, CODE_INTERNAL,
                "the sandbox sent a malformed event; if this goes on, destroy the sandbox");
}

void *event_receive(stream *from, const ProtobufCMessageDescriptor *type, GBytes **packed,
                    GError **err)
{
    if (!stream_recv(from, packed, err))
        return NULL;
    void *event = *packed && pb_screen(type, *packed, NULL) ? pb_unpack(type, *packed, NULL) : NULL;

    if (!event)
        fail_malformed(err);
    return event;
}

bool event_take_end(const PbEnded *said, PbEnded *ended, GError **err)
{
    if (said->exit_code < 0 || said->exit_code > EXIT_CODE_MAX ||
        said->reason < PB_END_REASON_EXIT || said->reason > PB_END_REASON_LOST)
        return fail_malformed(err);
    *ended = (PbEnded)PB_INIT(Ended);
    ended->exit_code = said->exit_code;
    ended->reason = said->reason;
    ended->duration_ms = said->duration_ms;
    return true;
}

bool guest_ask(sandbox *target, enum method_id method, const void *request, GError **err)
{
    if (!target->vm)
        return fail(err, CODE_UNAVAILABLE, "the guest stopped");
    g_autoptr(PbNothing) reply = channel_call(vm_channel(target->vm), method, request, err);

    return reply != NULL;
}
