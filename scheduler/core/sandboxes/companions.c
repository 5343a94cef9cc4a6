#include "scheduler/core/sandboxes/companions.h"

#include "common/base/validate.h"
#include "common/network/companion.h"
#include "scheduler/core/action.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"

void companions_init(core *c)
{
    c->companions.by_principal =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

void companions_clear(core *c)
{
    g_hash_table_unref(c->companions.by_principal);
    g_queue_clear_full(&c->companions.unchecked, g_free);
}

static bool is_over(const struct sandbox *sandbox)
{
    return !sandbox || sandbox_is_final(sandbox) || sandbox_is_ending(sandbox);
}

/* A copy, so that they can be ended one by one. */
static GPtrArray *list(const core *c, const char *principal)
{
    GPtrArray *all = g_hash_table_lookup(c->companions.by_principal, principal);
    GPtrArray *copy = g_ptr_array_new();

    if (all)
        g_ptr_array_extend(copy, all, NULL, NULL);
    return copy;
}

static struct sandbox *find(const core *c, const char *principal, const char *host)
{
    g_autoptr(GPtrArray) all = list(c, principal);

    for (unsigned i = 0; i < all->len; i++) {
        struct sandbox *one = all->pdata[i];

        if (!is_over(one) && g_str_equal(one->companion->host, host))
            return one;
    }
    return NULL;
}

GPtrArray *companions_of(const core *c, const struct sandbox *principal)
{
    g_autoptr(GPtrArray) all = list(c, principal->id);
    GPtrArray *ties = g_ptr_array_new();

    for (unsigned i = 0; i < all->len; i++)
        if (!is_over(all->pdata[i]))
            g_ptr_array_add(ties, ((struct sandbox *)all->pdata[i])->companion);
    return ties;
}

static bool check_fields(const PbCompanion *asked, GError **err)
{
    if (!asked->n_ports || asked->n_ports > COMPANION_PORTS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "give 1 to %d ports", COMPANION_PORTS_MAX);
    for (size_t i = 0; i < asked->n_ports; i++)
        if (asked->ports[i] < 1 || asked->ports[i] > UINT16_MAX)
            return fail(err, CODE_INVALID_ARGUMENT, "the port %u is not from 1 to %d",
                        asked->ports[i], UINT16_MAX);
    if (strlen(asked->until_tag) > TAG_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "until_tag: use up to %d bytes", TAG_MAX);
    return companion_host_check(asked->host, err);
}

static bool check_principal(const core *c, const struct sandbox *principal, const char *host,
                            GError **err)
{
    g_autoptr(GPtrArray) others = companions_of(c, principal);
    const struct sandbox *taken = find(c, principal->id, host);

    if (sandbox_is_final(principal))
        return fail_final(principal, err);
    if (sandbox_is_ending(principal))
        return fail_absent(sandbox_label(principal), err);
    if (principal->companion)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s is a companion itself, and so can have none",
                    sandbox_label(principal));
    if (taken)
        return fail(err, CODE_ALREADY_EXISTS,
                    "sandbox %s has the companion %s already; choose another host, or destroy %s",
                    sandbox_label(principal), host, taken->id);
    return others->len < COMPANIONS_MAX ||
           fail(err, CODE_FAILED_PRECONDITION, "sandbox %s has %d companions, which is the most",
                sandbox_label(principal), COMPANIONS_MAX);
}

bool companion_admit(const core *c, const call *from, const PbCompanion *asked, PbCompanion **tie,
                     GError **err)
{
    PbCompanion known = PB_INIT(Companion);

    if (!asked)
        return true;
    const struct sandbox *principal =
        check_fields(asked, err) ? sandbox_require(c, from, asked->of, err) : NULL;
    if (!principal || !check_principal(c, principal, asked->host, err))
        return fail_within(err, "companion: ");
    known.of = (char *)principal->id;
    known.host = asked->host;
    known.ports = asked->ports;
    known.n_ports = asked->n_ports;
    known.until_tag = asked->until_tag;
    *tie = pb_copy(&known);
    return true;
}

void companion_load(core *c, struct sandbox *self, const PbCompanion *tie)
{
    GHashTable *index = c->companions.by_principal;

    if (!tie && !self->companion)
        return;
    const char *principal = (tie ?: self->companion)->of;
    GPtrArray *all = g_hash_table_lookup(index, principal);

    if (!tie) {
        g_ptr_array_remove(all, self);
        if (!all->len)
            g_hash_table_remove(index, principal);
        return;
    }
    if (!all)
        g_hash_table_insert(index, g_strdup(principal), all = g_ptr_array_new());
    g_ptr_array_add(all, self);
    self->companion = pb_copy(tie);
    g_queue_push_tail(&c->companions.unchecked, g_strdup(principal));
}

void companion_announce(core *c, const struct sandbox *self, call *from)
{
    const struct sandbox *principal =
        self->companion ? g_hash_table_lookup(c->sandboxes, self->companion->of) : NULL;

    /* A node that is away hears of it when it registers. */
    if (!is_over(principal) && principal->node->link)
        egress_resend_one(c, principal, from);
}

/* With a NULL tag, all of them. */
static void dismiss(core *c, const char *principal, const char *tag)
{
    if (!g_hash_table_contains(c->companions.by_principal, principal))
        return;
    g_autoptr(GPtrArray) all = list(c, principal);

    for (unsigned i = 0; i < all->len; i++) {
        struct sandbox *one = all->pdata[i];

        if (!sandbox_is_ending(one) && (!tag || g_str_equal(one->companion->until_tag, tag)))
            lifecycle_end(c, one, NULL);
    }
}

void companions_end(core *c, const char *principal)
{
    dismiss(c, principal, NULL);
}

void companions_tick(core *c)
{
    for (char *id; (id = g_queue_pop_head(&c->companions.unchecked)); g_free(id))
        if (is_over(g_hash_table_lookup(c->sandboxes, id)))
            companions_end(c, id);
}

static bool is_callers(const core *c, const call *from, const struct sandbox *sandbox)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);

    return link && sandbox && sandbox->node == link->node;
}

bool handle_dismiss_companions(core *c, call *from, const PbDismissal *request, GError **err)
{
    if (!check_store(c, err))
        return false;
    if (*request->tag && is_callers(c, from, g_hash_table_lookup(c->sandboxes, request->sandbox)))
        dismiss(c, request->sandbox, request->tag);
    return reply_when_stored(c, from, NULL);
}

bool handle_find_companion(core *c, call *from, const PbCompanionQuery *request, GError **err)
{
    const struct sandbox *principal = g_hash_table_lookup(c->sandboxes, request->sandbox);
    struct sandbox *found = is_over(principal) ? NULL : find(c, principal->id, request->host);
    PbCompanionRoute route = PB_INIT(CompanionRoute);

    if (!found || !companion_has_port(found->companion, request->port) ||
        !(is_callers(c, from, principal) || is_callers(c, from, found)))
        return fail(err, CODE_NOT_FOUND, "the sandbox has no such companion");
    if (found->change || found->move)
        return lifecycle_await(c, from, found, err);
    if (sandbox_awaits_node(c, found))
        return call_wait(&c->later, from);
    if (!rest_check_told(found, err))
        return false;
    if (sandbox_is_away(found) || sandbox_is_parked(found))
        return move_wake(c, from, found, err);
    if (!found->node->link)
        return fail_unreachable(found, err);
    if (sandbox_is_arriving(found))
        return call_wait(&c->later, from);
    if (request->wake && found->state == PB_SANDBOX_STATE_PAUSED)
        return move_wake(c, from, found, err);
    route.id = found->id;
    route.epoch = found->epoch;
    route.node = found->node->name;
    route.node_address = found->node->record->facts->address;
    route.from_node = principal->node->name;
    return call_reply(c, from, &route);
}
