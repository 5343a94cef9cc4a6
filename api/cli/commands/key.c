/* The key group. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"
#include "common/pki/token.h"

static struct {
    char *tenant, *role, *name, *expires;
} given;

static const GOptionEntry tenant_options[] = {
    OPTION_TEXT("tenant", &given.tenant, "TENANT",
                "For an operator: whose keys (your own tenant's)"),
    { 0 },
};

static const GOptionEntry create_options[] = {
    OPTION_TEXT("role", &given.role, "read-only|member|admin|operator", "What it may do (member)"),
    OPTION_TEXT("name", &given.name, "NAME", "Who holds it; members of one name share sandboxes"),
    OPTION_TEXT("expires", &given.expires, "TIME",
                "How long it works, such as 90d (never expires)"),
    { 0 },
};

static bool create(struct invocation *call, GError **err)
{
    PbCreateKeyRequest request = PB_INIT(CreateKeyRequest);

    if (!parse_text("--tenant", given.tenant, &request.tenant, err) ||
        !parse_text("--name", given.name, &request.name, err) ||
        !parse_word("--role", given.role, PB_TYPE(Role), &request.role, err) ||
        !parse_duration("--expires", given.expires, &request.expires_in_seconds, err))
        return false;
    g_autoptr(PbCreateKeyResponse) made = client_call_once(METHOD_CREATE_KEY, &request, err);
    if (!made)
        return false;
    if (made->key && !call->json)
        say("created %s key %s of tenant %s; it is shown only this once",
            describe_word(PB_TYPE(Role), made->key->role), made->key->id, made->key->tenant);
    print_reply(call->json, made, "%s", made->secret);
    return true;
}

static const struct command create_command = {
    .name = "create",
    .summary = "Make a key and print it",
    .usage = "[OPTIONS]",
    .example = "paddock key create --name ci --role member --expires 90d",
    .options = { create_options, tenant_options },
    .run = create,
};

static bool list(struct invocation *call, GError **err)
{
    PbListKeysRequest request = PB_INIT(ListKeysRequest);

    if (!parse_text("--tenant", given.tenant, &request.tenant, err))
        return false;
    g_autoptr(PbListKeysResponse) reply = client_call_once(METHOD_LIST_KEYS, &request, err);
    if (reply)
        print_many(call->json, &key_list_view, reply->keys, reply->n_keys);
    return reply != NULL;
}

static const struct command list_command = {
    .name = "list",
    .summary = "List a tenant's keys, oldest first",
    .usage = "[OPTIONS]",
    .example = "paddock key list --tenant acme",
    .options = { tenant_options },
    .run = list,
};

static bool revoke_key(struct invocation *call, GError **err)
{
    PbRevokeKeyRequest request = PB_INIT(RevokeKeyRequest);

    if (!(request.id = command_operand(call, "key id", err)))
        return false;
    /* An error from the server would quote it. */
    if (g_str_has_prefix(request.id, API_KEY_PREFIX))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "that is a key, not its id; find the id with `paddock key list`");
    g_autoptr(PbKey) key = client_call_once(METHOD_REVOKE_KEY, &request, err);
    if (key)
        print_reply(call->json, key, "%s", key->id);
    return key != NULL;
}

static const struct command revoke_command = {
    .name = "revoke",
    .summary = "End a key and its open calls, and print its id",
    .usage = "ID [OPTIONS]",
    .example = "paddock key revoke key-5f0c1e7a9b3d2c48",
    .takes_operand = true,
    .run = revoke_key,
};

const struct command key_command = {
    .name = "key",
    .summary = "Manage a tenant's keys",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock key create --name ci",
    .commands = COMMANDS(&create_command, &list_command, &revoke_command),
};
