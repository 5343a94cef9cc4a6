#include "scheduler/core/sandboxes/create.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/network/egress.h"
#include "scheduler/core/network/profile.h"
#include "scheduler/core/nodes/locate.h"
#include "scheduler/core/policy/bounds.h"
#include "scheduler/core/sandboxes/companions.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/pause.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/queue.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/sandboxes/view.h"
#include "scheduler/core/templates/choice.h"
#include "scheduler/core/tenants/key.h"

#define IDEMPOTENCY_KEY_MAX 128
#define SHA256_BYTES 32

typedef struct blueprint blueprint;

static void blueprint_clear(blueprint *self)
{
    pb_free(self->asked);
    pb_free(self->settings);
    pb_free(self->companion);
    g_clear_pointer(&self->labels, map_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(blueprint, blueprint_clear)

/* The texts go in with their NULs, so that one part cannot run into the next. */
static GChecksum *hash_of(const char *first, const char *second, const void *message)
{
    GChecksum *hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GBytes) packed = message ? pb_pack(message) : NULL;

    g_checksum_update(hash, (const guchar *)first, (gssize)strlen(first) + 1);
    g_checksum_update(hash, (const guchar *)second, (gssize)strlen(second) + 1);
    if (packed)
        g_checksum_update(hash, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed));
    return hash;
}

/* Never 0. */
static uint64_t short_hash(const char *first, const char *second, const void *message)
{
    g_autoptr(GChecksum) hash = hash_of(first, second, message);
    uint64_t digest[SHA256_BYTES / sizeof(uint64_t)];
    gsize size = sizeof digest;

    g_checksum_get_digest(hash, (guint8 *)digest, &size);
    return MAX(GUINT64_FROM_LE(digest[0]), 1);
}

static bool draw_up(const core *c, const call *from, const PbSettings *settings, map labels,
                    const PbTimers *timers, double wait_seconds, blueprint *plan, GError **err)
{
    if (!(wait_seconds >= 0 && wait_seconds <= WAIT_SECONDS_MAX))
        return fail(err, CODE_INVALID_ARGUMENT, "wait: %g s is not possible; give 0 to %d s",
                    wait_seconds, WAIT_SECONDS_MAX);
    if (!labels_check("labels", labels, err) ||
        !(plan->asked = settings_overlay(&no_settings, settings, err)) ||
        !(plan->settings = settings_resolve(from->tenant, plan->asked, err)) ||
        !profile_resolve(c, from->tenant, plan->asked, plan->settings, err))
        return false;
    plan->labels = map_sorted(labels);
    plan->timers = timers_resolve(from->tenant, timers);
    plan->wait_until_ms = MIN(from->first_ms + (int64_t)(wait_seconds * 1000), from->deadline_ms);
    plan->token = *from->call_id ? short_hash("", from->call_id, NULL) : 0;
    return true;
}

/* What an earlier try of this call made, or an earlier call with its idempotency key. */
static struct sandbox *made_before(const call *from, uint64_t token)
{
    struct sandbox *found = g_hash_table_lookup(from->tenant->by_token, &token);

    return found && g_str_equal(found->owner, from->key->name) ? found : NULL;
}

struct sandbox *created_by(const call *from, const char *call_id)
{
    return made_before(from, short_hash("", call_id, NULL));
}

/* A record that an earlier leader wrote is only an attempt until its node has started it. */
static bool reply_as_made(core *c, call *from, struct sandbox *sandbox, GError **err)
{
    bool starting = sandbox->state == PB_SANDBOX_STATE_STARTING;

    if (sandbox->change || sandbox->move)
        return lifecycle_await(c, from, sandbox, err);
    if (sandbox_is_parked(sandbox) && from->method->id == METHOD_ACQUIRE)
        return pause_route(c, from, sandbox, err);
    if (sandbox_awaits_node(c, sandbox) || (starting && sandbox->node->link))
        return call_wait(&c->later, from);
    if (sandbox_is_final(sandbox))
        return fail_final(sandbox, err);
    return sandbox->node->link || sandbox_is_parked(sandbox)
               ? reply_with_sandbox(c, from, sandbox, true)
               : fail_unreachable(sandbox, err);
}

static bool fail_taken(const call *from, const struct sandbox *taken, GError **err)
{
    if (!key_sees(from->key, taken->owner))
        return fail(err, CODE_ALREADY_EXISTS,
                    "the name %s is taken by another member of this tenant; choose another",
                    taken->affinity);
    return fail(err, CODE_ALREADY_EXISTS,
                "the name %s is taken by sandbox %s; choose another, or destroy that one first",
                taken->affinity, taken->id);
}

static bool admit(core *c, call *from, blueprint *plan, GError **err)
{
    if (!template_choose(c, from, plan, err))
        return false;
    /* Without one, the call is waiting for it to be made. */
    return !plan->template ||
           (bounds_admit(c, from, plan, err) &&
            (plan->network_inherited ||
             egress_admit(c, from->tenant, plan->asked, plan->settings, plan->template, err)) &&
            queue_admit(c, from, plan, err));
}

static bool create_unless_taken(core *c, call *from, blueprint *plan, GError **err)
{
    struct sandbox *taken = g_hash_table_lookup(from->tenant->by_affinity, plan->name);

    if (!taken)
        return admit(c, from, plan, err);
    if (taken->change && (taken->change->ending || taken->change->retiring))
        return lifecycle_await(c, from, taken, err);
    /* Its node may be about to say that the record was never more than an attempt. */
    if (sandbox_awaits_node(c, taken))
        return call_wait(&c->later, from);
    if (!sandbox_is_final(taken) || !key_sees(from->key, taken->owner))
        return fail_taken(from, taken, err);
    plan->replaces = taken;
    return admit(c, from, plan, err);
}

/* From what was asked, so that neither the order of a map nor a change of defaults matters. */
static uint64_t request_hash(const PbCreateSandboxRequest *request, const blueprint *plan)
{
    PbCreateSandboxRequest plain = PB_INIT(CreateSandboxRequest);
    PbTimers timers = timers_overlay(no_timers, request->timers);

    plain.settings = plan->asked;
    MAP_LEND(&plain, labels, plan->labels);
    plain.timers = &timers;
    plain.companion = request->companion;
    g_autoptr(PbLease) lease = plain.lease = lease_sorted(request->lease);
    return short_hash(request->name, "", &plain);
}

bool handle_create_sandbox(core *c, call *from, const PbCreateSandboxRequest *request, GError **err)
{
    g_auto(blueprint) plan = { request->name, "", .lease = request->lease };

    if (strlen(request->idempotency_key) > IDEMPOTENCY_KEY_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "idempotency_key: use up to %d bytes",
                    IDEMPOTENCY_KEY_MAX);
    if ((*request->name && !name_check("sandbox", request->name, err)) ||
        !lease_check(NULL, request->lease, err) ||
        !draw_up(c, from, request->settings, MAP_OF(request, labels), request->timers,
                 request->wait_seconds, &plan, err))
        return false;
    if (*request->idempotency_key) {
        plan.token = short_hash(from->key->name, request->idempotency_key, NULL);
        plan.request_hash = request_hash(request, &plan);
    }
    struct sandbox *made = made_before(from, plan.token);

    if (!made)
        return companion_admit(c, from, request->companion, &plan.companion, err) &&
               create_unless_taken(c, from, &plan, err);
    if (made->request_hash != plan.request_hash && !sandbox_is_ending(made))
        return fail(err, CODE_ALREADY_EXISTS,
                    "this idempotency key made sandbox %s from another request; use a new key, or "
                    "send the same request",
                    made->id);
    if (made->request_hash && sandbox_is_final(made) && !made->change)
        return reply_with_sandbox(c, from, made, false);
    return reply_as_made(c, from, made, err);
}

static bool check_same(const struct sandbox *sandbox, const blueprint *plan, const PbTimers *timers,
                       GError **err)
{
    g_autoptr(PbSettings) has = sandbox_settings(sandbox);
    g_autoptr(GError) difference = NULL;

    if (!settings_match(plan->asked, has, &difference))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s was created with %s; leave that setting out, use another name, or "
                    "destroy the sandbox first",
                    sandbox_label(sandbox), difference->message);
    if (!entries_match("label", *plan->labels, *sandbox->labels, &difference) ||
        !timers_match(timers, sandbox_timers(sandbox), &difference))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s has %s; leave that out, or update the sandbox first",
                    sandbox_label(sandbox), difference->message);
    return true;
}

static bool acquire_existing(core *c, call *from, struct sandbox *sandbox, const blueprint *plan,
                             GError **err)
{
    const PbAcquireRequest *request = from->request;
    bool final = sandbox_is_final(sandbox);

    if (!final && !sandbox_is_ending(sandbox) && !check_same(sandbox, plan, request->timers, err))
        return false;
    if (sandbox->change || sandbox->move)
        return lifecycle_await(c, from, sandbox, err);
    if (sandbox_awaits_node(c, sandbox))
        return call_wait(&c->later, from);
    if (final) {
        /* A session has no name to create again, so being told once is what frees it. */
        if (*request->session && !c->stall)
            lifecycle_end(c, sandbox, NULL);
        return fail_final(sandbox, err);
    }
    return pause_route(c, from, sandbox, err);
}

/* It cannot be mistaken for a name. */
static char *session_hash(const call *from, const char *session, const PbSettings *asked)
{
    g_autoptr(GChecksum) hash = hash_of(from->key->name, session, asked);

    return g_strconcat("session:", g_checksum_get_string(hash), NULL);
}

/*
 * A session is found by what was asked for, so it outlasts a change of its tenant's defaults.
 * Spelling out a built-in default reaches the same sandbox, wherever that gives the same settings.
 */
static char *session_affinity(const call *from, const char *session, const blueprint *plan)
{
    PbSettings less = settings_without_defaults(plan->asked);
    g_autofree char *exact = session_hash(from, session, plan->asked);

    if (g_hash_table_contains(from->tenant->by_affinity, exact))
        return g_steal_pointer(&exact);
    g_autofree char *plain = session_hash(from, session, &less);
    const struct sandbox *found = g_hash_table_lookup(from->tenant->by_affinity, plain);
    g_autoptr(PbSettings) has =
        found ? sandbox_settings(found) : settings_resolve(from->tenant, &less, NULL);

    return has && settings_match(plan->asked, has, NULL) ? g_steal_pointer(&plain)
                                                         : g_steal_pointer(&exact);
}

/* Under `auto`, a command that the session's sandbox cannot run gets one of its own template. */
static char *session_for_command(const call *from, const char *session, const blueprint *plan)
{
    g_autofree char *usual = session_affinity(from, session, plan);
    PbSettings asked = settings_without_defaults(plan->asked);

    if (!(asked.template_ = (char *)template_vital(from)))
        return g_steal_pointer(&usual);
    g_autofree char *aside = session_hash(from, session, &asked);
    const struct sandbox *found = g_hash_table_lookup(from->tenant->by_affinity, usual);
    g_autoptr(PbSettings) has = found ? sandbox_settings(found) : NULL;
    bool unfit = has && !g_str_equal(has->template_, asked.template_);

    return unfit || g_hash_table_contains(from->tenant->by_affinity, aside)
               ? g_steal_pointer(&aside)
               : g_steal_pointer(&usual);
}

bool handle_acquire(core *c, call *from, const PbAcquireRequest *request, GError **err)
{
    g_auto(blueprint) plan = { request->sandbox };

    if (!authorize(c, from, PB_ROLE_READ_ONLY, err) ||
        (*request->sandbox && !target_check(request->sandbox, err)))
        return false;
    if (request->keeper_case)
        return locate_node(c, from, request->node_tag, err);
    if (*request->sandbox && *request->session)
        return fail(err, CODE_INVALID_ARGUMENT, "give a sandbox or a session, not both");
    if (!draw_up(c, from, request->settings, MAP_OF(request, labels), request->timers,
                 request->wait_seconds, &plan, err))
        return false;
    g_autofree char *affinity =
        *request->session ? session_for_command(from, request->session, &plan) : g_strdup("");
    const char *target = *affinity ? affinity : request->sandbox;
    struct sandbox *made = made_before(from, plan.token);
    struct sandbox *found = made ? made : sandbox_find(c, from, target);

    if (made && !sandbox_is_final(made))
        return reply_as_made(c, from, made, err);
    if (found)
        return acquire_existing(c, from, found, &plan, err);
    if (*target && (!request->create || is_sandbox_id(target)))
        return fail_absent(*affinity ? "for this session" : target, err);
    plan.affinity = affinity;
    return authorize(c, from, PB_ROLE_MEMBER, err) && create_unless_taken(c, from, &plan, err);
}
