/* Node tokens, and the certificates that nodes and API servers are given. */
#include "common/base/hex.h"
#include "common/daemon/daemon.h"
#include "common/daemon/log.h"
#include "common/pki/certificate.h"
#include "common/pki/token.h"
#include "scheduler/control/state.h"

#define TOKEN_SECONDS 3600
#define TOKEN_SECONDS_MAX (366 * 24 * 3600)

static const PbTokenRecord *find_token(const char *key)
{
    const PbControlRecord *record = control_find(key, PB_CONTROL_RECORD_TOKEN);

    return record && record->token->expires_us > g_get_real_time() ? record->token : NULL;
}

static void store_token(const char *key, PbTokenRecord token)
{
    PbControlRecord record = PB_INIT(ControlRecord);

    record.kind_case = PB_CONTROL_RECORD_TOKEN;
    record.token = &token;
    control_store(key, &record);
}

static void drop_expired_tokens(void)
{
    g_autoptr(GList) keys = g_hash_table_get_keys(control.records);

    for (const GList *key = keys; key; key = key->next)
        if (g_str_has_prefix(key->data, TOKEN_PREFIX) && !find_token(key->data))
            control_store(key->data, NULL);
}

static bool check_token_request(const PbCreateNodeTokenRequest *request, GError **err)
{
    if (!is_sha256(request->secret_hash))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "secret_hash must be the secret's SHA-256, in lower-case hex");
    if (request->expires_seconds > TOKEN_SECONDS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "a node token can last a year at most");
    if (*request->name && request->uses > 1)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a token for one name enrols one node; leave out the name or the uses");
    return !*request->name || node_name_check(request->name, err);
}

GBytes *serve_create_node_token(const struct asker *from, const PbCreateNodeTokenRequest *request,
                                GError **err)
{
    g_autofree char *key = g_strconcat(TOKEN_PREFIX, request->secret_hash, NULL);
    PbTokenRecord token = PB_INIT(TokenRecord);
    PbNodeToken reply = PB_INIT(NodeToken);

    if (!check_token_request(request, err))
        return NULL;
    drop_expired_tokens();
    token.name = reply.name = request->name;
    token.uses_left = request->uses ?: 1;
    token.expires_us =
        g_get_real_time() + (int64_t)(request->expires_seconds ?: TOKEN_SECONDS) * G_USEC_PER_SEC;
    /* A call that is sent again must not refill it. */
    const PbTokenRecord *stored = find_token(key) ?: &token;
    PbTimestamp expiry = timestamp_at(stored->expires_us);
    reply.expires_at = &expiry;
    reply.uses = stored->uses_left;
    reply.authority = control.authority;
    if (stored == &token)
        store_token(key, token);
    return control_sync(err) ? pb_pack(&reply) : NULL;
}

GBytes *serve_revoke_node_tokens(const struct asker *from, const PbRevokeNodeTokensRequest *request,
                                 GError **err)
{
    bool all = request->which_case == PB_REVOKE_NODE_TOKENS_REQUEST_ALL && request->all;
    bool one = request->which_case == PB_REVOKE_NODE_TOKENS_REQUEST_SECRET_HASH &&
               is_sha256(request->secret_hash);
    g_autofree char *prefix = g_strconcat(TOKEN_PREFIX, one ? request->secret_hash : "", NULL);
    g_autoptr(GList) keys = g_hash_table_get_keys(control.records);
    PbRevokeNodeTokensResponse reply = PB_INIT(RevokeNodeTokensResponse);

    if (!all && !one) {
        fail(err, CODE_INVALID_ARGUMENT, "give all, or a secret's SHA-256 in lower-case hex");
        return NULL;
    }
    for (const GList *key = keys; key; key = key->next) {
        if (!g_str_has_prefix(key->data, prefix))
            continue;
        const PbTokenRecord *token = find_token(key->data);

        reply.revoked += token && token->uses_left;
        control_store(key->data, NULL);
    }
    return control_sync(err) ? pb_pack(&reply) : NULL;
}

static bool check_standing(enum node_standing standing, const char *name, GError **err)
{
    if (standing == NODE_KEY_REMOVED)
        return fail(err, CODE_PERMISSION_DENIED,
                    "this key was removed from the cluster with the node %s; make a new one", name);
    return standing != NODE_NAME_TAKEN ||
           fail(err, CODE_ALREADY_EXISTS,
                "another machine is the node %s; choose another name, or first run "
                "`paddock node remove %s`",
                name, name);
}

static bool check_token(const PbTokenRecord *token, const char *name, GError **err)
{
    if (!token)
        return fail(
            err, CODE_UNAUTHENTICATED,
            "the node token has expired, is revoked or is not this cluster's; make another with "
            "`paddock node token`");
    if (*token->name && !g_str_equal(token->name, name))
        return fail(err, CODE_INVALID_ARGUMENT, "the token is only for a node called %s",
                    token->name);
    return node_name_check(name, err);
}

/* A node that asks again, having missed the answer, does not use the token twice. */
static bool take_name(const char *token_key, PbTokenRecord token, const char *name,
                      const char *fingerprint, GError **err)
{
    enum node_standing standing = core_node_standing(control.lent.core, name, fingerprint);

    if (standing == NODE_IS_MEMBER)
        return true;
    if (!token.uses_left)
        return fail(err, CODE_UNAUTHENTICATED,
                    "the node token is used up; make another with `paddock node token`");
    if (!check_standing(standing, name, err))
        return false;
    token.uses_left--;
    store_token(token_key, token);
    core_enrol(control.lent.core, name, fingerprint);
    control.lent.act();
    log_info("enrolled the node %s, with the key %s", name, fingerprint);
    return true;
}

GBytes *serve_enrol_node(const struct asker *from, const PbEnrolNodeRequest *request, GError **err)
{
    const struct control_config *config = control.config;
    g_autofree char *key = g_strconcat(TOKEN_PREFIX, from->caller->key_id, NULL);
    g_autofree char *name = g_strconcat(request->name, NODE_IDENTITY_SUFFIX, NULL);
    const PbTokenRecord *token = find_token(key);
    PbEnrolNodeResponse reply = PB_INIT(EnrolNodeResponse);

    if (!check_token(token, request->name, err))
        return NULL;
    g_autofree char *certificate = certificate_grant(config->authority, request->signing_request,
                                                     name, config->certificate_hours, err);
    g_autofree char *fingerprint = certificate ? certificate_fingerprint(certificate, err) : NULL;
    if (!fingerprint || !take_name(key, *token, request->name, fingerprint, err) ||
        !control_sync(err))
        return NULL;
    reply.certificate = certificate;
    reply.ca = config->authority->certificate;
    reply.store = (char *)(daemon_store_service() ?: "");
    reply.schedulers = config->schedulers;
    reply.n_schedulers = g_strv_length(config->schedulers);
    return pb_pack(&reply);
}

bool control_check_member(const struct hub_peer *peer, GError **err)
{
    return peer->kind != PEER_NODE ||
           core_node_standing(control.lent.core, peer->name, peer->fingerprint) == NODE_IS_MEMBER ||
           fail(err, CODE_PERMISSION_DENIED, "this key is no longer the node %s's", peer->name);
}

GBytes *serve_renew_certificate(const struct asker *from, const PbNothing *request, GError **err)
{
    PbRenewal reply = PB_INIT(Renewal);

    /* A deposed leader would not know who has been removed since. */
    if (!control_sync(err) || !control_check_member(&from->peer, err))
        return NULL;
    g_autofree char *certificate = certificate_renew(
        control.config->authority, from->peer.certificate, control.config->certificate_hours, err);
    reply.certificate = certificate;
    return certificate ? pb_pack(&reply) : NULL;
}
