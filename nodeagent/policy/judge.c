#include "nodeagent/policy/judge.h"

#include "common/audit/audit.h"
#include "common/base/defaults.h"
#include "common/policy/decide.h"
#include "nodeagent/egress/governed.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/visit.h"

static bool are_none(const charters *all)
{
    return !all->of[CHARTER_OF_TENANT] && !all->of[CHARTER_OF_SANDBOX];
}

/* A sandbox's own cap is its default too. */
static double timeout_under(const charters *all, bool is_default, double seconds)
{
    const charter *own = all->of[CHARTER_OF_SANDBOX];

    return charters_cap_timeout(all, is_default && own && own->timeout_seconds > 0 ? 0 : seconds);
}

/* `subject` is the field that the audit log shows. */
static bool judge(const sandbox *target, const charters *all, struct facts facts,
                  enum field subject, GError **err)
{
    const PbPlacement *placement = target->placement;
    g_autoptr(GError) denial = NULL;

    facts_set_sandbox(&facts, placement->settings, placement->name, placement->id);
    struct verdict verdict = charters_decide(all, &facts);

    if (verdict.action == RULING_ALLOW)
        return true;
    g_autofree char *detail =
        verdict_check(all, &verdict, &denial)
            ? g_strdup_printf("policy \"%s\", rule \"%s\": %s", all->of[verdict.by]->name,
                              verdict.rule ?: "", verdict.reason)
            : NULL;

    audit_record(&(struct audit_note){
        "policy", placement->tenant, placement->id, .action = facts.fields[FIELD_ACTION].text,
        .target = facts.fields[subject].text, .outcome = denial ? "denied" : "allowed",
        .detail = denial ? denial->message : detail });
    return !denial || fail_with(err, denial);
}

static bool judge_steps(const struct run *run, const charters *all, struct facts common,
                        GError **err)
{
    const PbRunRequest *request = run->request;
    g_autofree char *language = g_ascii_strdown(request->language, -1);
    g_autoptr(GString) line = g_string_new(request->cmd);
    struct facts facts;

    for (size_t i = 0; i < request->n_ensure; i++) {
        facts = common;
        facts_set_code(&facts, request->ensure[i], "", false, false);
        if (!judge(run->target, all, facts, FIELD_CODE, err))
            return false;
    }
    for (size_t i = 0; i < request->n_packages; i++) {
        facts = common;
        facts_set(&facts, FIELD_ACTION, "install");
        facts_set(&facts, FIELD_PACKAGE, request->packages[i]);
        if (!judge(run->target, all, facts, FIELD_PACKAGE, err))
            return false;
    }
    for (size_t i = 0; i < request->n_argv; i++)
        g_string_append_printf(line, i ? " %s" : "%s", request->argv[i]);
    facts = common;
    facts_set_code(&facts, line->str, language, request->terminal, request->detach);
    return judge(run->target, all, facts, FIELD_CODE, err);
}

bool run_judge(struct run *run, GError **err)
{
    PbRunRequest *request = run->request;
    g_auto(charters) all = { 0 };
    g_autoptr(yml) context = NULL;
    struct facts common = { 0 };

    if (!governed_by(run->target, &all, err))
        return false;
    if (are_none(&all))
        return true;
    if (!context_read(request->policy_context, &context, err))
        return false;
    double timeout = timeout_under(&all, run->opening->default_timeout, request->timeout_seconds);

    if (timeout != request->timeout_seconds)
        run->policy_timeout_seconds = request->timeout_seconds = timeout;
    common.context = context;
    return judge_steps(run, &all, common, err);
}

/* Only the guest knows the language of a context that was given an id of its own. */
static bool may_be_in(const PbRunCodeRequest *request, bool python)
{
    bool by_default =
        g_str_equal(request->context, "python") || g_str_equal(request->context, "javascript");
    const char *named = *request->language ? request->language : by_default ? request->context : "";

    if (!*named)
        return python || *request->context;
    return python == (g_ascii_strcasecmp(named, "python") == 0);
}

bool judge_code(sandbox *target, PbRunCodeRequest *request, GError **err)
{
    g_auto(charters) all = { 0 };

    if (!governed_by(target, &all, err))
        return false;
    if (are_none(&all))
        return true;
    request->timeout_seconds =
        timeout_under(&all, !request->timeout_case,
                      request->timeout_case ? request->timeout_seconds : DEFAULT_TIMEOUT_SECONDS);
    request->timeout_case = PB_RUN_CODE_REQUEST_TIMEOUT_SECONDS;
    for (int python = 1; python >= 0; python--) {
        struct facts facts = { 0 };

        facts_set_code(&facts, request->code, python ? "python" : "node", false, false);
        if (may_be_in(request, python) && !judge(target, &all, facts, FIELD_CODE, err))
            return false;
    }
    return true;
}

bool judge_create_context(sandbox *target, stream *call, GError **err)
{
    g_auto(visit) during = visit_begin(target);
    g_autoptr(PbCreateContextRequest) request =
        stream_expect(call, PB_TYPE(CreateContextRequest), err);
    PbRunCodeRequest nothing = PB_INIT(RunCodeRequest);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) packed = NULL;

    if (!request)
        return false;
    nothing.language = request->language;
    g_autoptr(stream) onward =
        judge_code(target, &nothing, err) ? visit_open(target, METHOD_CREATE_CONTEXT, err) : NULL;

    if (!onward)
        return false;
    /* If this fails, the answer says why. */
    stream_send_pb(onward, request, NULL);
    stream_end(onward, NULL);
    g_autoptr(PbCodeContext) made = event_receive(onward, PB_TYPE(CodeContext), &packed, &error);

    return made ? stream_send(call, packed, err)
                : visit_explain(target, error, "during the call", err);
}

bool judge_tool_call(sandbox *target, const char *name, const char *arguments,
                     uint64_t earlier_calls, GError **err)
{
    g_auto(charters) all = { 0 };
    struct facts facts = { .earlier_tool_calls = earlier_calls };

    facts_set_tool(&facts, name, arguments);
    return governed_by(target, &all, err) &&
           (are_none(&all) || judge(target, &all, facts, FIELD_TOOL_NAME, err));
}
