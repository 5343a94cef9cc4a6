#include "scheduler/core/grants/egress.h"

#include "scheduler/core/action.h"
#include "scheduler/core/document.h"
#include "scheduler/core/grants/authority.h"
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
            APPEND(egress, allow,
                   g_strdup_printf("%s:%u", grant->targets[j]->domain, grant->targets[j]->port));
        if (egress->mode != PB_NETWORK_MODE_FULL)
            egress->mode = PB_NETWORK_MODE_ALLOWLIST;
    }
}

bool reply_when_granted(core *c, call *from, const char *grant, const void *reply)
{
    return reply_when_stored(c, from, reply);
}
