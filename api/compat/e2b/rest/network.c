#include "api/compat/e2b/rest/network.h"

#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

#define ALL_TRAFFIC "0.0.0.0/0"

static bool has_all_traffic(const GPtrArray *entries)
{
    return words_contain((char **)entries->pdata, entries->len, ALL_TRAFFIC);
}

static bool check_supported(const json_t *rules, GError **err)
{
    return field_refuse(rules, "rules",
                        "to add a header to a host's requests, use `paddock grant add`", err) &&
           field_refuse(rules, "egressProxy",
                        "an operator can set a proxy with `paddock cluster network`", err) &&
           field_refuse(rules, "dnsServers",
                        "an operator can set the DNS with `paddock cluster network`", err);
}

PbNetworkPolicy *network_translate(const json_t *rules, int internet, GError **err)
{
    g_autoptr(GPtrArray) allow = g_ptr_array_new(), deny = g_ptr_array_new();
    PbNetworkPolicy policy = PB_INIT(NetworkPolicy);

    if (!check_supported(rules, err) || !field_words(rules, "allowOut", allow, err) ||
        !field_words(rules, "denyOut", deny, err))
        return NULL;
    bool shut = internet == false || has_all_traffic(deny), open = internet == true && !shut;

    /* For E2B an entry that allows wins, and for Paddock one that denies. */
    if (has_all_traffic(allow)) {
        policy.mode = PB_NETWORK_MODE_FULL;
    } else if (open && allow->len && deny->len) {
        fail(err, CODE_INVALID_ARGUMENT,
             "allowOut: Paddock cannot make exceptions to a denyOut that is not all traffic; "
             "narrow denyOut instead, or deny " ALL_TRAFFIC " and list all that is allowed");
        return NULL;
    } else if (allow->len && !open) {
        policy.mode = PB_NETWORK_MODE_ALLOWLIST;
        policy.allow = (char **)allow->pdata;
        policy.n_allow = allow->len;
    } else if (shut) {
        policy.mode = PB_NETWORK_MODE_NONE;
    } else {
        policy.mode = open ? PB_NETWORK_MODE_FULL : PB_NETWORK_MODE_UNSPECIFIED;
        policy.deny = (char **)deny->pdata;
        policy.n_deny = deny->len;
    }
    return pb_copy(&policy);
}

bool network_settle(const char *key_hash, PbNetworkPolicy **policy, GError **err)
{
    PbGetTenantRequest request = PB_INIT(GetTenantRequest);
    PbNetworkPolicy settled = PB_INIT(NetworkPolicy);
    g_autoptr(GPtrArray) deny = g_ptr_array_new();
    g_autoptr(PbTenant) tenant = inner_call(key_hash, METHOD_GET_TENANT, &request, err);

    if (!tenant)
        return false;
    g_autoptr(PbNetworkPolicy) asked = *policy;
    const PbNetworkPolicy *usual =
        tenant->default_settings ? tenant->default_settings->network : NULL;

    settled.mode = PB_NETWORK_MODE_NONE;
    if (usual && (usual->mode > PB_NETWORK_MODE_NONE || *usual->profile)) {
        settled = *usual;
        for (size_t i = 0; i < usual->n_deny + asked->n_deny; i++)
            g_ptr_array_add(deny,
                            i < usual->n_deny ? usual->deny[i] : asked->deny[i - usual->n_deny]);
        settled.deny = (char **)deny->pdata;
        settled.n_deny = deny->len;
    }
    *policy = pb_copy(&settled);
    return true;
}

json_t *network_describe(const PbNetworkPolicy *policy)
{
    json_t *allow = json_array(), *deny = json_array();

    if (!policy || policy->mode != PB_NETWORK_MODE_FULL)
        json_array_append_new(deny, json_string(ALL_TRAFFIC));
    for (size_t i = 0; policy && i < policy->n_allow; i++)
        json_array_append_new(allow, json_string(policy->allow[i]));
    for (size_t i = 0; policy && i < policy->n_deny; i++)
        json_array_append_new(deny, json_string(policy->deny[i]));
    return json_pack("{so so}", "allowOut", allow, "denyOut", deny);
}

bool rest_network(struct rest_call *call, GError **err)
{
    PbSetNetworkRequest request = PB_INIT(SetNetworkRequest);
    int internet = UNSAID;

    if (!field_flag(call->body, "allow_internet_access", &internet, err))
        return false;
    g_autoptr(PbNetworkPolicy) policy = network_translate(call->body, internet, err);
    g_autoptr(PbSandbox) sandbox = policy ? e2b_find(call->key_hash, call->subject, err) : NULL;

    if (!sandbox || (!policy->mode && !network_settle(call->key_hash, &policy, err)))
        return false;
    request.sandbox = sandbox->id;
    request.policy = policy;
    g_autoptr(PbNetwork) now = inner_call(call->key_hash, METHOD_SET_NETWORK, &request, err);

    return now != NULL;
}
