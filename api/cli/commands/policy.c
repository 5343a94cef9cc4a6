/* policy check and show, and tenant policy. */
#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "common/base/language.h"

static struct {
    char *policy, *cmd, *code_file, *language, *tool, *host, *context;
    gboolean clear;
} given;

static const GOptionEntry check_options[] = {
    OPTION_TEXT("policy", &given.policy, "FILE", "The policy document to try"),
    OPTION_TEXT("cmd", &given.cmd, "LINE", "Try this shell line, or this code"),
    OPTION_TEXT("code-file", &given.code_file, "FILE", "Try the code in this file"),
    OPTION_TEXT("language", &given.language, LANGUAGE_NAMES, "The code's language"),
    OPTION_TEXT("tool", &given.tool, "TOOL", "Try this host tool, with the words after --"),
    OPTION_TEXT("host", &given.host, "HOST[:PORT]", "Try reaching this host"),
    OPTION_TEXT("context", &given.context, "JSON", "Set fields, as in {\"token_count\": 9000}"),
    { 0 },
};

static bool read_file(char **text, GError **err)
{
    return !given.policy || (*text = policy_file_read(given.policy, err));
}

static void show_decision(const PbPolicyDecision *decision)
{
    g_autofree char *by =
        *decision->policy
            ? g_strdup_printf(" by %spolicy \"%s\"", decision->tenant_policy ? "the tenant's " : "",
                              decision->policy)
            : g_strdup("");
    g_autofree char *rule =
        *decision->rule ? g_strdup_printf(": rule \"%s\"", decision->rule) : g_strdup("");

    print_line("%s%s%s%s%s%s", decision->allowed ? "allowed" : "denied",
               g_str_equal(decision->action, "audit") ? " and audited" : "", by, rule,
               *decision->reason ? ": " : "", decision->reason);
}

static bool check(struct invocation *call, GError **err)
{
    PbCheckPolicyRequest request = PB_INIT(CheckPolicyRequest);
    g_autofree char *words = call->rest && *call->rest ? g_strjoinv(" ", call->rest) : NULL;
    g_autofree char *text = NULL, *code = NULL;

    if (!!given.cmd + !!given.code_file + (words || given.tool) > 1)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "give one of --cmd, --code-file, --tool and words after --");
    /* A file is the likelier operand, and cannot be taken for an id. */
    if (call->operand && !given.policy && !g_str_has_prefix(call->operand, "sb-"))
        given.policy = (char *)g_steal_pointer(&call->operand);
    if (!read_target(call, &request.sandbox, err) || !read_file(&text, err) ||
        (given.code_file && !(code = code_read(given.code_file, err))) ||
        !parse_text("--cmd", given.cmd ?: code ?: (given.tool ? NULL : words), &request.code, err) ||
        !parse_text("--language", given.language, &request.language, err) ||
        !parse_text("--tool", given.tool, &request.tool, err) ||
        !parse_text("--host", given.host, &request.host, err) ||
        !parse_text("--context", given.context, &request.context, err))
        return false;
    request.policy = text;
    request.tool_args = given.tool ? words : NULL;
    g_autoptr(PbPolicyDecision) decision = client_call_once(METHOD_CHECK_POLICY, &request, err);

    if (!decision)
        return false;
    for (size_t i = 0; !call->json && i < decision->n_notes; i++)
        say("%s", decision->notes[i]);
    if (call->json)
        print_message(decision);
    else if (*request.code || given.tool || given.host || given.context)
        show_decision(decision);
    else
        print_line("%s",
                   *decision->policy ? "the policy is valid" : "no policy of its own was given");
    call->status = !decision->allowed;
    return true;
}

static const struct command check_command = {
    .name = "check",
    .summary = "Check a policy, or try a request without running it; the status is 1 if denied",
    .usage = "[FILE | --name NAME | ID] [OPTIONS] [-- ARGV...]",
    .example = "paddock policy check policy.yaml --cmd 'import subprocess' --language python",
    .options = { name_options, check_options },
    .takes_operand = true,
    .operand_kind = "FILE",
    .takes_rest = true,
    .run = check,
};

static void show_document(bool json, const PbTenantPolicy *document)
{
    g_auto(GStrv) lines = g_strsplit(document->policy, "\n", -1);

    if (json)
        print_message(document);
    else if (!*lines)
        say("there is no policy");
    for (char **line = lines; !json && *line && (**line || line[1]); line++)
        print_line("%s", *line);
}

static bool show(struct invocation *call, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    PbTenantPolicy document = PB_INIT(TenantPolicy);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    g_autoptr(PbSandbox) sandbox = client_call_once(METHOD_GET_SANDBOX, &request, err);

    if (!sandbox)
        return false;
    document.policy = sandbox->settings->policy;
    show_document(call->json, &document);
    return true;
}

static const struct command show_command = {
    .name = "show",
    .summary = "Print a sandbox's own policy document",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock policy show --name work",
    .options = { name_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = show,
};

const struct command policy_command = {
    .name = "policy",
    .summary = "Try and show policy documents",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock policy check policy.yaml -- rm -rf /",
    .commands = COMMANDS(&check_command, &show_command),
};

static const GOptionEntry tenant_options[] = {
    OPTION_TEXT("policy", &given.policy, "FILE", "Bind all of its sandboxes by this document"),
    OPTION_FLAG("clear", &given.clear, "Remove its document"),
    { 0 },
};

static bool tenant_policy(struct invocation *call, GError **err)
{
    PbSetTenantPolicyRequest change = PB_INIT(SetTenantPolicyRequest);
    PbGetTenantPolicyRequest question = PB_INIT(GetTenantPolicyRequest);
    bool changing = given.policy || given.clear;
    g_autofree char *text = NULL;

    if (given.policy && given.clear)
        return fail(err, CODE_INVALID_ARGUMENT, "give --policy or --clear, not both");
    if (((changing || call->operand) && !(change.tenant = command_operand(call, "tenant", err))) ||
        !read_file(&text, err))
        return false;
    question.tenant = change.tenant;
    change.policy = text;
    g_autoptr(PbTenantPolicy) reply =
        changing ? client_call_once(METHOD_SET_TENANT_POLICY, &change, err)
                 : client_call_once(METHOD_GET_TENANT_POLICY, &question, err);

    if (reply && reply->pending_sandboxes)
        say("%u sandboxes get this only once their nodes are back", reply->pending_sandboxes);
    if (reply)
        show_document(call->json, reply);
    return reply != NULL;
}

const struct command tenant_policy_command = {
    .name = "policy",
    .summary = "Show or change the policy document that binds all of a tenant's sandboxes",
    .usage = "[TENANT] [OPTIONS]",
    .example = "paddock tenant policy acme --policy bounds.yaml",
    .options = { tenant_options },
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = tenant_policy,
};
