#include "scheduler/core/grants/egress.h"

#include "scheduler/core/action.h"
#include "scheduler/core/document.h"
#include "scheduler/core/grants/authority.h"
#include "scheduler/core/network/ceiling.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/secrets.h"

#define APPEND(message, field, item)                                                               \
    ((message)->field = g_realloc_n((message)->field, (message)->n_##field + 1, sizeof(void *)),   \
     (message)->field[(message)->n_##field++] = (item))

bool fail_no_grant(const char *name, GError **err)
{
    return fail(
        err, CODE_NOT_FOUND,
        "there is no grant %s; see `paddock grant list`, or add it with `paddock grant add`", name);
}

static char *entry_of(const PbGrantTarget *target)
{
    return g_strdup_printf("%s:%u", target->domain, target->port);
}

static bool check_ceiling(const core *c, const struct tenant *tenant, const PbGrant *grant,
                          GError **err)
{
    for (size_t left = grant->n_targets; left--;) {
        g_autofree char *entry = entry_of(grant->targets[left]);

        if (ceiling_check_entry(c, tenant, entry, left ? NULL : err))
            return true;
    }
    return fail_within(err, "the grant %s: ", grant->name);
}

bool grants_admit(const core *c, const struct tenant *tenant, const PbSettings *settings,
                  GError **err)
{
    for (size_t i = 0; i < settings->n_grants; i++) {
        const char *name = settings->grants[i];
        const PbDocument *found = document_find(c, tenant->name, PB_DOCUMENT_GRANT, name);

        if (!found)
            return fail_no_grant(name, err);
        if (!check_ceiling(c, tenant, found->grant->grant, err))
            return false;
    }
    return true;
}

/* One that cannot be opened goes without its secret, so that its domains are refused. */
static PbCredential *credential_new(core *c, const char *tenant, const PbGrantRecord *record)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(secret_text) secret =
        unseal_secret(c, GRANT_LABEL(tenant, record->grant->name), &record->sealed_value, &error);
    const identity *leaf = secret ? authority_certify(c, tenant, record->grant, &error) : NULL;
    PbCredential credential = PB_INIT(Credential);

    credential.grant = record->grant;
    if (leaf) {
        credential.secret = secret;
        credential.certificate = leaf->certificate;
        credential.key = leaf->key;
    } else {
        note(c, "tenant %s: %s", tenant, error->message);
    }
    return pb_copy(&credential);
}

void grants_extend_egress(core *c, const char *tenant, const PbSettings *settings, PbEgress *egress)
{
    const PbAuthorityRecord *authority =
        settings->n_grants ? authority_ensure(c, tenant, NULL) : NULL;
    PbInterception interception = PB_INIT(Interception);

    if (!authority)
        return;
    interception.authority = authority->certificate;
    egress->interception = pb_copy(&interception);
    for (size_t i = 0; i < settings->n_grants; i++) {
        const PbDocument *found = document_find(c, tenant, PB_DOCUMENT_GRANT, settings->grants[i]);

        if (!found)
            continue;
        const PbGrant *grant = found->grant->grant;
        APPEND(egress->interception, credentials, credential_new(c, tenant, found->grant));
        for (size_t j = 0; j < grant->n_targets; j++)
            APPEND(egress, allow, entry_of(grant->targets[j]));
        if (egress->mode != PB_NETWORK_MODE_FULL)
            egress->mode = PB_NETWORK_MODE_ALLOWLIST;
    }
}

static bool names_grant(const PbSettings *settings, const void *grant)
{
    return grant ? words_contain(settings->grants, settings->n_grants, grant)
                 : settings->n_grants > 0;
}

unsigned grants_resend(core *c, call *from, const char *grant)
{
    return egress_resend(c, from->tenant, names_grant, grant, from);
}
