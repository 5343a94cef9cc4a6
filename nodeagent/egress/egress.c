#include "nodeagent/egress/egress.h"

#include "common/daemon/log.h"
#include "common/network/in_force.h"
#include "nodeagent/egress/config.h"
#include "nodeagent/egress/governed.h"
#include "nodeagent/egress/trust.h"
#include "nodeagent/network/gateway.h"
#include "nodeagent/processes/dismiss.h"
#include "nodeagent/sandboxes/handlers.h"

/* For the scheduler's word, after which commands run with no network. */
#define AWAIT_MS 5000
#define ENFORCE_MS 20000
#define RETRY_MS 2000

struct egress {
    GPtrArray *override;
    bool stale; /* the gateway has something else */
    bool retrying;
    bool awaited;
    int64_t awaited_until_ms;
    struct fiber_lock enforcing;
    struct trust trust;
};

static struct waitq news_came;

static struct egress *state_of(sandbox *self)
{
    return self->egress = self->egress ?: g_new0(struct egress, 1);
}

void egress_free(struct egress *self)
{
    if (!self)
        return;
    pb_free(self->trust.wanted);
    g_free(self);
}

void egress_take(sandbox *self, PbSandboxNetwork *network)
{
    struct egress *state = state_of(self);

    if (network)
        governed_note(self, network);
    state->stale |= !pb_equal(network, self->network);
    pb_free(self->network);
    self->network = network;
    state->awaited = false;
    waitq_wake(&news_came);
    companions_review(self);
}

void egress_await(sandbox *self)
{
    state_of(self)->awaited = true;
    self->egress->awaited_until_ms = now_ms() + AWAIT_MS;
}

void egress_attach(sandbox *self)
{
    state_of(self)->stale = true;
    self->egress->trust.stale = self->egress->trust.wanted != NULL;
}

void egress_detach(sandbox *self)
{
    /* A change that is under way must not land on the slot's next guest. */
    fiber_lock(&state_of(self)->enforcing, NULL);
    fiber_unlock(&self->egress->enforcing);
}

static PbEgress *compose(const sandbox *self)
{
    const struct egress *state = self->egress;
    PbEgress egress = self->network ? *self->network->egress : (PbEgress)PB_INIT(Egress);

    egress.sandbox = self->placement->id;
    egress.mode = egress.mode ?: PB_NETWORK_MODE_NONE;
    if (state->override) {
        egress.mode = PB_NETWORK_MODE_ALLOWLIST;
        egress.allow = (char **)state->override->pdata;
        egress.n_allow = state->override->len;
    }
    return egress_complete(&egress, egress_config());
}

static bool enforce(sandbox *self, GError **err)
{
    /* A caller that hangs up must not leave the gateway between two states. */
    g_auto(fiber_scope) patient = fiber_shield(ENFORCE_MS);
    int slot = vm_slot(self->vm);
    g_autoptr(PbEgress) egress = compose(self);

    self->egress->stale = false;
    trust_follow(self, &self->egress->trust, egress);
    if ((!egress_is_open(egress) || egress_config_enforce(err)) && gateway_apply(slot, egress, err))
        return true;
    gateway_clear(slot);
    self->egress->stale = true;
    return fail_within(
        err, "the network of %s is shut, as it could not be set up: ", self->placement->id);
}

static void retry(void *arg);

static bool enforce_if_stale(sandbox *self, GError **err)
{
    struct egress *state = state_of(self);
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    fiber_lock(&state->enforcing, NULL);
    bool ok = !state->stale || !self->vm || enforce(self, err);
    fiber_unlock(&state->enforcing);
    if (!ok && !state->retrying) {
        state->retrying = true;
        fiber_go(retry, sandbox_ref(self));
    }
    return ok;
}

/* Or what runs in the background would have no network until the next command. */
static void retry(void *arg)
{
    g_autoptr(sandbox) self = arg;

    do
        fiber_sleep(RETRY_MS, NULL);
    while (!self->ended && !enforce_if_stale(self, NULL));
    self->egress->retrying = false;
}

static void await_news(const struct egress *state)
{
    g_auto(fiber_scope) limit = fiber_limit(MAX(state->awaited_until_ms - now_ms(), 0));

    while (state->awaited && waitq_wait(&news_came, NULL))
        continue;
}

bool egress_is_known(sandbox *self)
{
    await_news(state_of(self));
    return !self->egress->awaited;
}

bool egress_settle(sandbox *self, GError **err)
{
    const struct egress *state = state_of(self);

    if (state->awaited)
        await_news(state);
    return (!(state->stale || state->enforcing.held) || enforce_if_stale(self, err)) &&
           trust_settle(self, &self->egress->trust, err);
}

bool egress_override(sandbox *self, const GPtrArray *entries, GError **err)
{
    struct egress *state = state_of(self);

    if (entries && state->awaited)
        return fail(err, CODE_UNAVAILABLE,
                    "the node opens no network until it has heard from a scheduler; try again");
    state->override = (GPtrArray *)entries;
    state->stale = true;
    return enforce_if_stale(self, err);
}

PbNetwork *egress_explain(const sandbox *self)
{
    const PbSandboxNetwork *wanted = self->network;

    return egress_describe(wanted ? wanted->egress : NULL, egress_config());
}

static void take_restatement(const PbRestatement *news, GPtrArray *changed)
{
    g_autoptr(GList) all = sandboxes_list();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    bool reconfigured = news->cluster && egress_config_take(news->cluster);

    for (size_t i = 0; i < news->n_sandbox_ids; i++)
        g_hash_table_add(listed, news->sandbox_ids[i]);
    for (const GList *link = all; link; link = link->next) {
        sandbox *one = link->data;

        if (!g_hash_table_contains(listed, one->placement->id)) {
            governed_note(one, NULL);
            egress_take(one, NULL);
        }
        state_of(one)->stale |= reconfigured && (one->network || one->egress->override);
        g_ptr_array_add(changed, sandbox_ref(one));
    }
}

/* All of it is taken before the first wait, so that requests count in the order that they came. */
PbNothing *serve_set_egress(sandbox *target, const PbSetEgressRequest *request, GError **err)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new_with_free_func((GDestroyNotify)sandbox_unref);
    g_autoptr(GError) failure = NULL;

    if (request->restatement)
        take_restatement(request->restatement, changed);
    for (size_t i = 0; i < request->n_sandboxes; i++) {
        sandbox *known = sandbox_find(request->sandboxes[i]->egress->sandbox);

        if (known) {
            egress_take(known, pb_copy(request->sandboxes[i]));
            g_ptr_array_add(changed, sandbox_ref(known));
        }
    }
    for (unsigned i = 0; i < changed->len; i++) {
        g_autoptr(GError) error = NULL;

        if (enforce_if_stale(changed->pdata[i], &error))
            continue;
        log_warning("%s", error->message);
        failure = failure ?: g_steal_pointer(&error);
    }
    if (!failure && request->restatement)
        egress_config_check(&failure);
    if (failure)
        g_propagate_error(err, g_error_copy(failure));
    return failure ? NULL : pb_copy(&(PbNothing)PB_INIT(Nothing));
}
