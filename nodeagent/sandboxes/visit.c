#include "nodeagent/sandboxes/visit.h"

#include "common/base/screen.h"
#include "nodeagent/sandboxes/input.h"

visit visit_begin(sandbox *target)
{
    target->commands++;
    return (visit){ sandbox_ref(target) };
}

void visit_end(visit *self)
{
    if (!self->of)
        return;
    self->of->commands--;
    self->of->used_ms = now_ms();
    g_clear_pointer(&self->of, sandbox_unref);
}

stream *visit_open(sandbox *target, enum method_id method, GError **err)
{
    if (!sandbox_lock_running(target, err))
        return NULL;
    stream *call = channel_open(vm_channel(target->vm), method, err);
    fiber_unlock(&target->busy);
    return call;
}

static bool fail_reply(GError **err)
{
    return fail(err, CODE_INTERNAL,
                "the sandbox sent a malformed reply; if this goes on, destroy the sandbox");
}

bool visit_explain(const sandbox *target, const GError *cause, const char *during, GError **err)
{
    const char *id = target->placement->id;

    if (target->pause && error_code(cause) == CODE_UNAVAILABLE)
        return fail(err, CODE_ABORTED,
                    "the sandbox %s was %s %s; its files and its detached and background "
                    "processes are kept, so try again",
                    id, target->moving ? "moved to another node" : "paused", during);
    if (target->ended || target->volumes.closing)
        return fail(err, CODE_ABORTED, "the sandbox %s was destroyed %s", id, during);
    /* From a guest, these would pass for a revoked key and for the caller's own doing. */
    if (error_code(cause) == CODE_UNAUTHENTICATED ||
        (error_code(cause) == CODE_CANCELED && fiber_check(NULL)))
        return fail_reply(err);
    if (error_code(cause) == CODE_DEADLINE_EXCEEDED && fiber_check(NULL))
        return fail(err, CODE_DEADLINE_EXCEEDED,
                    "the sandbox %s did not answer %s (%s); if this goes on, destroy the sandbox",
                    id, during, cause->message);
    if (error_code(cause) != CODE_UNAVAILABLE)
        return fail_with(err, cause);
    return fail(err, CODE_ABORTED, "the sandbox %s stopped %s (%s)%s", id, during, cause->message,
                target->placement->ephemeral
                    ? ""
                    : "; it keeps the files that it had synced, and boots on its next use");
}

struct replies {
    const struct method *method;
    bool seen;
};

static bool screen_reply(GBytes *reply, void *arg, GError **err)
{
    struct replies *replies = arg;
    bool extra = replies->seen && !replies->method->server_streams;

    replies->seen = true;
    return (!extra && pb_screen(replies->method->response, reply, NULL)) || fail_reply(err);
}

bool visit_relay(sandbox *target, const struct method *method, stream *call, GError **err)
{
    g_auto(visit) during = visit_begin(target);
    g_autoptr(stream) onward = visit_open(target, method->id, err);
    g_autoptr(GError) error = NULL;
    struct replies replies = { method };

    if (!onward)
        return false;
    struct input ends = { target, call, onward };
    g_autoptr(fiber) input = fiber_spawn(input_relay, &ends);

    if (!stream_relay(call, onward, screen_reply, &replies, &error))
        return visit_explain(target, error, "during the call", err);
    return replies.seen || fail_reply(err);
}
