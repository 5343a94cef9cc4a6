/* The routes that show, keep, pause and end one sandbox. */
#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/describe.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

bool rest_connect(struct rest_call *call, GError **err)
{
    uint32_t seconds = E2B_TIMEOUT_SECONDS;
    int memory = true;
    bool resumed;

    if (!field_count(call->body, "timeout", &seconds, err) ||
        !field_flag(call->body, "memory", &memory, err))
        return false;
    g_autoptr(PbSandbox) sandbox =
        e2b_wake(call->key_hash, call->subject, seconds, !memory, &resumed, err);

    if (!sandbox)
        return false;
    call->status = resumed ? 201 : 200;
    call->reply = describe_handle(call->key_hash, sandbox->id, sandbox->lease);
    return true;
}

bool rest_info(struct rest_call *call, GError **err)
{
    g_autoptr(PbSandbox) sandbox = e2b_find(call->key_hash, call->subject, err);

    call->reply = sandbox ? describe_whole(call->key_hash, sandbox) : NULL;
    return sandbox != NULL;
}

bool rest_kill(struct rest_call *call, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);

    request.sandbox = (char *)call->subject;
    g_autoptr(PbDestroySandboxResponse) done =
        inner_call(call->key_hash, METHOD_DESTROY_SANDBOX, &request, err);

    return done != NULL;
}

bool rest_timeout(struct rest_call *call, GError **err)
{
    uint32_t seconds = UINT32_MAX;

    if (!field_count(call->body, "timeout", &seconds, err))
        return false;
    if (seconds == UINT32_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "timeout: give the seconds from now");
    g_autoptr(PbSandbox) sandbox =
        e2b_renew(call->key_hash, call->subject, e2b_term(seconds), NULL, false, err);

    return sandbox != NULL;
}

/* Memory is saved either way, and it is the next resume that leaves it behind. */
bool rest_pause(struct rest_call *call, GError **err)
{
    PbPauseSandboxRequest request = PB_INIT(PauseSandboxRequest);
    int memory = true;

    if (!field_flag(call->body, "memory", &memory, err))
        return false;
    g_autoptr(PbSandbox) found = e2b_find(call->key_hash, call->subject, err);

    if (!found)
        return false;
    if (found->lease->halted)
        return fail(err, CODE_ALREADY_EXISTS, "sandbox %s is paused already", e2b_id(found->id));
    request.sandbox = found->id;
    g_autoptr(PbSandbox) paused = inner_call(call->key_hash, METHOD_PAUSE_SANDBOX, &request, err);
    bool noted_cold = *e2b_note(found->lease, NOTE_COLD);

    if (!paused || noted_cold != memory)
        return paused != NULL;
    g_autoptr(PbSandbox) noted =
        e2b_renew(call->key_hash, found->id, (PbLease)PB_INIT(Lease), NOTE_COLD, !memory, err);

    return noted != NULL;
}
