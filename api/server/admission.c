#include "api/server/admission.h"

#include "api/server/keys.h"

/* The next hop is given the deadline rounded down, so it may be the first to give up. */
#define EXPIRY_SLACK_MS 1000
#define RECHECK_PAUSE_MS 250
/* One of their requests may take two calls. */
#define STRANGERS_DIVISOR 4

/* Callers who have shown nothing yet share these, which bound what they cost the scheduler. */
static const struct limits for_new_keys = { 1000, 1024 };
static const struct limits for_enrolment = { 50, 100 };

static struct {
    uint64_t tenant_calls_max;
    GQueue open;
    struct waitq doubted;
} calls;

static allowance *enter_as_tenant(const char *tenant, uint32_t per_second, GError **err)
{
    g_autofree char *who = g_strconcat("tenant ", tenant, NULL);

    return allowance_enter(who, (struct limits){ per_second, calls.tenant_calls_max }, now_ms(),
                           err);
}

/* A key that was good before is not crowded out by a flood of bad ones. */
static PbCaller *identify(const char *hash, GError **err)
{
    if (keys_has_answer(hash))
        return keys_identify(hash, err);
    const PbCaller *known = keys_last_known(hash);
    g_autoptr(allowance) asking =
        known ? enter_as_tenant(known->tenant, 0, err)
              : allowance_enter("keys not seen before", for_new_keys, now_ms(), err);

    return asking ? keys_identify(hash, err) : NULL;
}

static bool authorise(const PbCaller *caller, const struct method *method, GError **err)
{
    if (!method->public)
        return fail(err, CODE_UNIMPLEMENTED, "%s is not part of the public API", method->path);
    if (caller->role >= method->role)
        return true;
    g_autofree char *held = pb_enum_word(PB_TYPE(Role), caller->role);
    g_autofree char *needed = pb_enum_word(PB_TYPE(Role), method->role);
    return fail(err, CODE_PERMISSION_DENIED, "this key's role is %s; %s needs a key with role %s",
                held, method->path, needed);
}

/* The scheduler checks the token. */
static bool begin_enrolment(admission *self, const char *authorization, GError **err)
{
    g_autofree char *hash = token_hash_of(authorization, err);
    PbCaller caller = PB_INIT(Caller);

    if (!hash)
        return false;
    caller.key_id = hash;
    self->caller = pb_copy(&caller);
    self->allowance = allowance_enter("nodes that enrol", for_enrolment, now_ms(), err);
    return self->allowance != NULL;
}

bool admission_begin_as(admission *self, const char *key_hash, const struct method *method,
                        GError **err)
{
    self->expires = NO_DEADLINE;
    self->hash = g_strdup(key_hash);
    const PbCaller *caller = self->caller = identify(key_hash, err);
    if (!caller)
        return false;
    self->allowance = enter_as_tenant(caller->tenant, caller->requests_per_second, err);
    if (!self->allowance || !authorise(caller, method, err))
        return false;
    if (caller->expires_us)
        self->expires = now_ms() + (caller->expires_us - g_get_real_time()) / 1000;
    self->fiber = fiber_current();
    self->link.data = self;
    g_queue_push_tail_link(&calls.open, &self->link);
    return true;
}

bool admission_begin(admission *self, const struct rpc_call *call, GError **err)
{
    const char *authorization = rpc_call_header(call, "authorization");

    self->expires = NO_DEADLINE;
    if (call->method->public && call->method->enrols)
        return begin_enrolment(self, authorization, err);
    g_autofree char *hash = key_hash_of(authorization, err);
    if (!hash || !admission_begin_as(self, hash, call->method, err))
        return false;
    rpc_call_set_party(call, g_intern_string(self->caller->tenant));
    return true;
}

const char *admission_party(const char *key_hash)
{
    const PbCaller *known = key_hash ? keys_last_known(key_hash) : NULL;

    return known ? g_intern_string(known->tenant) : NULL;
}

allowance *admission_enter_stranger(const char *key_hash, GError **err)
{
    g_autoptr(PbCaller) caller = identify(key_hash, err);

    if (!caller)
        return NULL;
    g_autofree char *who = g_strconcat("public traffic of ", caller->tenant, NULL);
    uint32_t rate = caller->requests_per_second;
    struct limits part = { rate ? MAX(rate / STRANGERS_DIVISOR, 1) : 0,
                           MAX(calls.tenant_calls_max / STRANGERS_DIVISOR, 1) };
    allowance *entered = allowance_enter(who, part, now_ms(), NULL);

    /* The usual refusal would name the tenant. */
    if (!entered)
        fail(err, CODE_RESOURCE_EXHAUSTED,
             THROTTLED "this sandbox has too much public traffic; try again in a second");
    return entered;
}

int64_t admission_time_left(const admission *self)
{
    return self->expires == NO_DEADLINE ? NO_DEADLINE : MAX(self->expires - now_ms(), 0);
}

void admission_explain(const admission *self, GError **err)
{
    if (self->verdict) {
        g_clear_error(err);
        fail(err, CODE_UNAUTHENTICATED, "%s", self->verdict->message);
    } else if (error_code(*err) == CODE_DEADLINE_EXCEEDED &&
               admission_time_left(self) <= EXPIRY_SLACK_MS) {
        g_clear_error(err);
        fail(err, CODE_UNAUTHENTICATED, KEY_EXPIRED);
    }
}

void admission_let_finish(admission *self)
{
    if (g_steal_pointer(&self->fiber))
        g_queue_unlink(&calls.open, &self->link);
}

void admission_clear(admission *self)
{
    admission_let_finish(self);
    allowance_leave(self->allowance);
    pb_free(self->caller);
    g_free(self->hash);
    g_clear_error(&self->verdict);
}

static void end_call(admission *self, const char *why)
{
    self->doubted = false;
    if (!self->verdict)
        fail(&self->verdict, CODE_UNAUTHENTICATED, "%s", why);
    fiber_cancel(self->fiber);
}

void admission_forget(const PbForgetRequest *forget)
{
    keys_forget(forget);
    for (GList *link = calls.open.head; link; link = link->next) {
        admission *call = link->data;

        if (forget_ends(forget, call->caller))
            end_call(call, "this key no longer works; ask your tenant's admin for another");
        else if (forget_names(forget, call->caller))
            call->doubted = true;
    }
    waitq_wake(&calls.doubted);
}

static char *find_doubted_key(void)
{
    for (GList *link = calls.open.head; link; link = link->next) {
        const admission *call = link->data;

        if (call->doubted)
            return g_strdup(call->hash);
    }
    return NULL;
}

/* False if there was no answer. An outage ends no call. */
static bool recheck(const char *hash)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbCaller) caller = keys_identify(hash, &error);

    if (!caller && !error_refuses_key(error))
        return false;
    for (GList *link = calls.open.head; link; link = link->next) {
        admission *call = link->data;

        if (!g_str_equal(call->hash, hash))
            continue;
        call->doubted = false;
        if (!caller)
            end_call(call, error->message);
    }
    return true;
}

static void settle_doubts(void *arg)
{
    for (bool going = true; going;) {
        g_autofree char *hash = find_doubted_key();

        going = hash ? recheck(hash) || fiber_sleep(RECHECK_PAUSE_MS, NULL)
                     : waitq_wait(&calls.doubted, NULL);
    }
}

void admission_start(uint64_t tenant_calls_max)
{
    calls.tenant_calls_max = tenant_calls_max;
    fiber_go(settle_doubts, NULL);
}
