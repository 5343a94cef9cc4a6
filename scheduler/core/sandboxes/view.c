#include "scheduler/core/sandboxes/view.h"

#include "scheduler/core/nodes/locate.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"

void sandbox_describe(const struct sandbox *self, sandbox_view *view)
{
    *view = (sandbox_view){ PB_INIT(Sandbox), timestamp_of(self->created_us),
                            timestamp_of(sandbox_expires_us(self)),
                            timestamp_of(rest_of(self).parked_us), sandbox_timers(self) };
    view->message.id = (char *)self->id;
    view->message.name = (char *)sandbox_name(self);
    view->message.kind = self->kind;
    view->message.state = sandbox_state(self);
    view->message.settings = sandbox_settings(self);
    view->message.template_digest = self->digest;
    view->message.node = sandbox_is_away(self) ? "" : self->node->name;
    view->message.created_at = &view->created_at;
    MAP_LEND(&view->message, labels, self->labels);
    view->message.timers = &view->timers;
    view->message.expires_at = sandbox_expires_us(self) ? &view->expires_at : NULL;
    view->message.stored_at = sandbox_is_parked(self) ? &view->stored_at : NULL;
    view->message.recovery = rest_of(self).recovery;
    view->message.owner = self->owner;
    view->message.companion = self->companion;
    if (self->lease) {
        view->lease = lease_describe(self, &view->lease_ends_at);
        view->message.lease = &view->lease;
    }
}

void sandbox_view_clear(sandbox_view *view)
{
    pb_free(view->message.settings);
}

PbSandbox *sandbox_copy(const struct sandbox *self)
{
    g_auto(sandbox_view) view;

    sandbox_describe(self, &view);
    return pb_copy(&view.message);
}

static bool send_sandbox(core *c, call *to, const struct sandbox *sandbox, bool created)
{
    PbAcquireResponse reply = PB_INIT(AcquireResponse);
    g_auto(sandbox_view) view;

    sandbox_describe(sandbox, &view);
    if (to->method->id != METHOD_ACQUIRE)
        return call_reply(c, to, &view.message);
    reply.sandbox = &view.message;
    reply.created = created;
    reply.epoch = sandbox->epoch;
    reply.has_default_template = *sandbox->tenant->record->default_settings->template_ != '\0';
    reply.node_address = sandbox->node->record->facts->address;
    if (((const PbAcquireRequest *)to->request)->keeper_case)
        return reply_with_viewer(c, to, reply);
    return call_reply(c, to, &reply);
}

bool reply_with_sandbox(core *c, call *to, const struct sandbox *sandbox, bool created)
{
    bool is_run =
        to->method->id == METHOD_ACQUIRE && ((const PbAcquireRequest *)to->request)->create;
    bool tells = !to->answered && (is_run || to->method->id == METHOD_RESUME_SANDBOX);

    send_sandbox(c, to, sandbox, created);
    if (tells)
        rest_news_told(c, (struct sandbox *)sandbox);
    return true;
}
