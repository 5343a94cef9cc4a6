/* CheckPolicy: the decision that a node would make, with nothing run. */
#include "api/server/handlers.h"
#include "api/server/scheduler.h"
#include "common/base/defaults.h"
#include "common/network/bundle.h"
#include "common/network/rules.h"
#include "common/policy/decide.h"

static bool lists_host(const charter *self, const struct net_entry *host)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    struct bundle_sources sources = { &(PbClusterNetwork)PB_INIT(ClusterNetwork) };

    for (char **word = self->hosts; *word; word++)
        bundle_expand(*word, &sources, entries);
    g_autoptr(rules) list = rules_new((char **)entries->pdata, entries->len, BARE_IS_WEB, NULL);

    return self->network_open || (list && rules_cover(list, host));
}

static bool decide_host(const charters *all, const char *text, struct verdict *verdict,
                        GError **err)
{
    struct net_entry host;

    if (!entry_parse(text, &host, err))
        return fail_within(err, "host: ");
    for (int i = 0; i < CHARTER_COUNT && verdict->action == RULING_ALLOW; i++)
        if (all->of[i])
            *verdict =
                lists_host(all->of[i], &host)
                    ? (struct verdict){ RULING_ALLOW, i, .reason = "it lets the host through" }
                    : (struct verdict){ RULING_DENY, i,
                                        .reason = "the host is not in its network_allowlist" };
    return true;
}

static bool decide(const charters *all, const PbCheckPolicyRequest *request,
                   const PbSandbox *sandbox, struct verdict *verdict, GError **err)
{
    g_autofree char *language = g_ascii_strdown(request->language, -1);
    g_autoptr(yml) context = NULL;
    struct facts facts = { 0 };

    if (!!*request->code + !!*request->tool + !!*request->host > 1)
        return fail(err, CODE_INVALID_ARGUMENT, "try one of code, a tool and a host at a time");
    if (*request->host)
        return decide_host(all, request->host, verdict, err);
    if (!context_read(request->context, &context, err))
        return false;
    facts_set(&facts, FIELD_TEMPLATE, DEFAULT_TEMPLATE);
    if (sandbox)
        facts_set_sandbox(&facts, sandbox->settings, sandbox->name, sandbox->id);
    if (*request->code)
        facts_set_code(&facts, request->code, language, false, false);
    if (*request->tool)
        facts_set_tool(&facts, request->tool, request->tool_args);
    for (int i = 0; i < FIELD_OTHER; i++)
        facts.fields[i] = *(yml_get(context, field_names[i]) ?: &facts.fields[i]);
    facts.context = context;
    if (*request->code || *request->tool || context)
        *verdict = charters_decide(all, &facts);
    return true;
}

static GBytes *pack_decision(const charters *all, const struct verdict *verdict)
{
    const charter *decider = all->of[verdict->by], *own = all->of[CHARTER_OF_SANDBOX];
    PbPolicyDecision reply = PB_INIT(PolicyDecision);

    reply.allowed = verdict->action < RULING_DENY;
    reply.action = (char *)ruling_names[verdict->action];
    reply.policy = decider ? (char *)decider->name : "";
    reply.tenant_policy = decider && verdict->by == CHARTER_OF_TENANT;
    reply.rule = (char *)verdict->rule ?: "";
    reply.reason = (char *)verdict->reason;
    if (own) {
        reply.notes = (char **)own->notes->pdata;
        reply.n_notes = own->notes->len;
    }
    return pb_pack(&reply);
}

GBytes *handle_check_policy(const PbCaller *caller, PbCheckPolicyRequest *request, GError **err)
{
    PbGetSandboxRequest named = PB_INIT(GetSandboxRequest);
    struct verdict verdict = { RULING_ALLOW, CHARTER_OF_SANDBOX, .reason = "" };
    g_autoptr(PbSandbox) sandbox = NULL;
    g_auto(charters) all = { 0 };

    named.sandbox = request->sandbox;
    if (*request->sandbox && *request->policy) {
        fail(err, CODE_INVALID_ARGUMENT, "give a sandbox or a policy, not both");
        return NULL;
    }
    if (*request->sandbox &&
        !(sandbox = scheduler_call_pb(METHOD_GET_SANDBOX, caller, &named, err)))
        return NULL;
    g_autoptr(PbTenantPolicy) tenants =
        scheduler_call_pb(METHOD_GET_TENANT_POLICY, caller,
                          &(PbGetTenantPolicyRequest)PB_INIT(GetTenantPolicyRequest), err);

    return tenants &&
                   charters_find(tenants->policy,
                                 sandbox ? sandbox->settings->policy : request->policy, &all,
                                 err) &&
                   decide(&all, request, sandbox, &verdict, err)
               ? pack_decision(&all, &verdict)
               : NULL;
}
