/* node token and revoke-token: the one word that a new machine needs in order to join. */
#include "common/pki/token.h"

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "common/json/json.h"

static struct {
    char *name, *expires, *uses;
    gboolean all;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("name", &given.name, "NAME", "The only name that the node may take"),
    OPTION_TEXT("expires", &given.expires, "TIME", "How long the token works (1h)"),
    OPTION_TEXT("uses", &given.uses, "N", "How many nodes may join with it (1)"),
    { 0 },
};

static bool read_options(PbCreateNodeTokenRequest *request, GError **err)
{
    uint64_t uses = 0;

    if (!parse_duration("--expires", given.expires, &request->expires_seconds, err) ||
        !parse_count("--uses", given.uses, 1, UINT32_MAX, &uses, err))
        return false;
    request->name = given.name;
    request->uses = uses;
    return !given.expires || request->expires_seconds ||
           fail(err, CODE_INVALID_ARGUMENT, "--expires: a node token must expire; try 1h");
}

static bool make_token(struct invocation *call, GError **err)
{
    PbCreateNodeTokenRequest request = PB_INIT(CreateNodeTokenRequest);
    PbJoinToken token = PB_INIT(JoinToken);
    g_autofree char *secret = secret_new();
    g_autofree char *hash = secret_hash(secret);
    endpoint *to = read_options(&request, err) ? endpoint_find(err) : NULL;
    g_autoptr(client) api = to ? client_new(to, err) : NULL;

    request.secret_hash = hash;
    g_autoptr(PbNodeToken) made =
        api ? client_call(api, METHOD_CREATE_NODE_TOKEN, &request, err) : NULL;
    if (!made)
        return false;
    token.url = to->url;
    token.ca = to->ca;
    token.secret = secret;
    token.name = made->name;
    token.authority = made->authority;
    g_autofree char *text = token_format(&token);
    if (!call->json) {
        print_line("%s", text);
        return true;
    }
    json_t *json = pb_to_json(made, JSON_PLAIN);
    json_object_set_new(json, "token", json_string(text));
    print_json(json);
    return true;
}

const struct command node_token_command = {
    .name = "token",
    .summary = "Print a token with which `paddock-node --join` enrols a machine",
    .usage = "[OPTIONS]",
    .example = "paddock node token --uses 10 --expires 30m",
    .options = { options },
    .run = make_token,
};

static const GOptionEntry revoke_options[] = {
    OPTION_FLAG("all", &given.all, "Every token that there is"),
    { 0 },
};

static bool revoke_token(struct invocation *call, GError **err)
{
    PbRevokeNodeTokensRequest request = PB_INIT(RevokeNodeTokensRequest);

    if (!call->operand == !given.all)
        return fail(err, CODE_INVALID_ARGUMENT, "give either a token or --all");
    g_autoptr(PbJoinToken) token = given.all ? NULL : token_parse(call->operand, err);
    g_autofree char *hash = token ? secret_hash(token->secret) : NULL;

    if (hash) {
        request.which_case = PB_REVOKE_NODE_TOKENS_REQUEST_SECRET_HASH;
        request.secret_hash = hash;
    } else if (given.all) {
        request.which_case = PB_REVOKE_NODE_TOKENS_REQUEST_ALL;
        request.all = true;
    } else {
        return false;
    }
    g_autoptr(PbRevokeNodeTokensResponse) reply =
        client_call_once(METHOD_REVOKE_NODE_TOKENS, &request, err);

    if (reply)
        print_reply(call->json, reply, "revoked %u token%s", reply->revoked,
                    reply->revoked == 1 ? "" : "s");
    return reply != NULL;
}

const struct command node_revoke_token_command = {
    .name = "revoke-token",
    .summary = "Stop a token from enrolling more nodes",
    .usage = "TOKEN|--all [OPTIONS]",
    .example = "paddock node revoke-token --all",
    .options = { revoke_options },
    .takes_operand = true,
    .run = revoke_token,
};
