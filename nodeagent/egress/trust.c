#include "nodeagent/egress/trust.h"

#include <openssl/x509.h>

#include "common/daemon/log.h"
#include "common/network/bundle.h"
#include "common/network/in_force.h"
#include "nodeagent/egress/config.h"
#include "nodeagent/egress/egress.h"

#define TELL_MS 30000

static GStrv list_placeholders(const PbInterception *interception, GStrv others)
{
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();

    g_strv_builder_addv(pairs, (const char **)others);
    for (size_t i = 0; interception && i < interception->n_credentials; i++) {
        const PbGrant *grant = interception->credentials[i]->grant;

        for (size_t j = 0; j < grant->n_variables; j++) {
            g_autofree char *pair = g_strconcat(grant->variables[j], "=", grant->placeholder, NULL);

            g_strv_builder_add(pairs, pair);
        }
    }
    return g_strv_builder_end(pairs);
}

/* NULL if there is nothing to tell, and never was. */
static PbSetTrustRequest *compose(const struct trust *self, const sandbox *owner,
                                  const PbEgress *egress)
{
    static const PbSandboxNetwork no_network = PB_INIT(SandboxNetwork);
    const PbSettings *settings = owner->placement->settings;
    const PbSandboxNetwork *network = owner->network ?: &no_network;
    g_auto(GStrv) mirrors = mirror_variables(network->mirrors, network->n_mirrors);
    const char *tenants = egress->interception ? egress->interception->authority : "";
    const char *operators = egress_is_open(egress) ? egress_config()->extra_cas : "";
    PbSetTrustRequest request = PB_INIT(SetTrustRequest);

    if (!*tenants && !*operators && !*mirrors && !self->wanted)
        return NULL;
    bool ends_line = !*operators || g_str_has_suffix(operators, "\n");
    g_autofree char *authorities = g_strconcat(tenants, operators, ends_line ? "" : "\n", NULL);
    g_auto(GStrv) placeholders = list_placeholders(egress->interception, mirrors);
    g_autoptr(GPtrArray) settled = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < settings->n_env; i++)
        g_ptr_array_add(settled, g_strdup(settings->env[i]->key));
    /* Each run sets these. The guest is told of them only so that sudo keeps them. */
    for (char **pair = mirrors; *pair; pair++)
        g_ptr_array_add(settled, g_strndup(*pair, strcspn(*pair, "=")));
    request.authorities = authorities;
    request.placeholders = placeholders;
    request.n_placeholders = g_strv_length(placeholders);
    request.settled = (char **)settled->pdata;
    request.n_settled = settled->len;
    return pb_copy(&request);
}

static bool tell(vm *target, PbSetTrustRequest request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(TELL_MS);
    g_autoptr(GError) error = NULL;
    g_autofree char *roots = NULL;

    pb_free(channel_call(vm_channel(target), METHOD_SET_TRUST, &request, &error));
    if (error_code(error) == CODE_FAILED_PRECONDITION) {
        g_file_get_contents(X509_get_default_cert_file(), &roots, NULL, NULL);
        request.roots = roots && *roots ? roots : "\n";
        g_clear_error(&error);
        pb_free(channel_call(vm_channel(target), METHOD_SET_TRUST, &request, &error));
    }
    return !error || fail_with(err, error);
}

bool trust_settle(sandbox *owner, struct trust *self, GError **err)
{
    g_autoptr(GError) error = NULL;

    while (self->stale && owner->vm && !error) {
        g_autoptr(PbSetTrustRequest) request = pb_copy(self->wanted);

        self->stale = false;
        tell(owner->vm, *request, &error);
    }
    if (!error)
        return true;
    self->stale = true;
    g_prefix_error(&error, "%s has not taken its certificate authorities: ", owner->placement->id);
    if (owner->state == PB_SANDBOX_STATE_STARTING)
        return fail_with(err, error);
    /* Whatever its tenant did to it, commands must still run. */
    log_warning("%s", error->message);
    return true;
}

struct push {
    sandbox *owner;
    struct trust *trust;
};

static void push(void *arg)
{
    g_autofree struct push *self = arg;
    g_autoptr(sandbox) owner = self->owner;

    fiber_lock(&owner->busy, NULL);
    trust_settle(owner, self->trust, NULL);
    fiber_unlock(&owner->busy);
}

void trust_follow(sandbox *owner, struct trust *self, const PbEgress *egress)
{
    g_autoptr(PbSetTrustRequest) wanted = compose(self, owner, egress);

    if (pb_equal(wanted, self->wanted))
        return;
    pb_free(self->wanted);
    self->wanted = g_steal_pointer(&wanted);
    if (!self->stale)
        fiber_go(push, g_memdup2(&(struct push){ sandbox_ref(owner), self }, sizeof(struct push)));
    self->stale = true;
}
