/* Deciding which sandbox a request is for, and whose key it goes under. */
#include "api/compat/e2b/e2b.h"

#include <string.h>

#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/base/signature.h"
#include "api/compat/e2b/base/standing.h"
#include "api/compat/e2b/base/token.h"
#include "api/compat/e2b/envd/envd.h"
#include "api/compat/e2b/ports/proxy.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/admission.h"
#include "common/http/body.h"

typedef struct {
    char *sandbox; /* NULL for a signed URL on the API's own host */
    unsigned port;
    bool by_host;
    allowance *stranger; /* if it came with no token */
} target;

static void target_clear(target *self)
{
    g_free(self->sandbox);
    allowance_leave(self->stranger);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(target, target_clear)

/* 0 if those bytes are not one. */
static unsigned port_parse(const char *text, size_t length)
{
    bool digits = length <= strlen("65535") && strspn(text, G_CSET_DIGITS) == length;
    uint64_t port = digits ? g_ascii_strtoull(text, NULL, 10) : 0;

    return port <= UINT16_MAX ? port : 0;
}

/* PORT-ID, under any domain. */
static bool read_host(const http_exchange *exchange, target *self)
{
    const char *host = http_header(exchange, ":authority") ?: http_header(exchange, "host") ?: "";
    size_t digits = strspn(host, G_CSET_DIGITS);

    if (!digits || host[digits] != '-')
        return false;
    self->port = port_parse(host, digits);
    self->sandbox = e2b_id_parse(host + digits + 1, strcspn(host + digits + 1, ".:"));
    self->by_host = self->sandbox != NULL;
    return self->by_host;
}

static bool is_for_contexts(const http_exchange *exchange)
{
    return http_path_is(exchange, "/contexts") ||
           g_str_has_prefix(http_header(exchange, ":path") ?: "", "/contexts/");
}

static bool is_built_in(unsigned port)
{
    return port == E2B_ENVD_PORT || port == E2B_INTERPRETER_PORT;
}

static char *admit_stranger(target *to, GError **err)
{
    g_autofree char *key_hash = e2b_public_key(to->sandbox, err);

    to->stranger = key_hash ? admission_enter_stranger(key_hash, err) : NULL;
    return to->stranger ? g_steal_pointer(&key_hash) : NULL;
}

static char *identify(const http_exchange *exchange, target *to, GError **err)
{
    const char *access = http_header(exchange, "x-access-token");
    const char *traffic = http_header(exchange, "e2b-traffic-access-token");
    char *key_hash;

    if (!is_built_in(to->port))
        return e2b_token_open(E2B_TRAFFIC, to->sandbox, traffic) ?: admit_stranger(to, err);
    if (to->port == E2B_ENVD_PORT && http_path_is(exchange, "/files") && !(access && to->sandbox))
        return e2b_find_signer(exchange, &to->sandbox, err);
    /* For these the JavaScript client sends no other token. They run no code of the caller's. */
    if (to->port == E2B_INTERPRETER_PORT && !access && is_for_contexts(exchange))
        key_hash = e2b_token_open(E2B_TRAFFIC, to->sandbox, traffic);
    else
        key_hash = e2b_token_open(E2B_ACCESS, to->sandbox, access);
    if (!key_hash)
        fail(err, CODE_UNAUTHENTICATED,
             "X-Access-Token does not hold this sandbox's token; connect to the sandbox to get it");
    return key_hash;
}

static void allow_upload_from_pages(http_exchange *exchange)
{
    static const char *const headers[] = {
        "access-control-allow-origin",
        "*",
        "access-control-allow-methods",
        "GET, POST",
        "access-control-allow-headers",
        "content-type, content-encoding, range",
        NULL,
    };

    http_respond(exchange, 204, headers, false);
}

static void pay_visit(struct e2b_visit *visit, target *to, GError **err)
{
    http_exchange *exchange = visit->exchange;
    g_autofree char *key_hash = e2b_tokens_prepare(err) ? identify(exchange, to, err) : NULL;

    if (!key_hash)
        return;
    visit->key_hash = key_hash;
    visit->sandbox = to->sandbox;
    bool asks_health = to->port == E2B_ENVD_PORT && http_path_is(exchange, "/health");
    g_autoptr(PbSandbox) sandbox =
        (asks_health ? e2b_find_running : e2b_admit)(key_hash, to->sandbox, err);

    if (!sandbox)
        return;
    exchange->party = to->stranger ? NULL : admission_party(key_hash);
    if (asks_health)
        http_respond(exchange, 204, NULL, false);
    else if (is_built_in(to->port))
        envd_serve(visit);
    else
        e2b_proxy(visit, e2b_note(sandbox->lease, NOTE_HOST_MASK), to->by_host);
}

bool e2b_serve(http_exchange *exchange)
{
    const char *id = http_header(exchange, "e2b-sandbox-id");
    const char *port = http_header(exchange, "e2b-sandbox-port");
    g_auto(target) to = { 0 };
    g_autoptr(GError) error = NULL;

    if (!read_host(exchange, &to)) {
        if (!id && !http_path_is(exchange, "/files"))
            return e2b_rest_serve(exchange);
        to.sandbox = id ? e2b_id_parse(id, strlen(id)) : NULL;
        to.port = id && port ? port_parse(port, strlen(port)) : E2B_ENVD_PORT;
    }
    struct e2b_visit visit = { exchange, .port = to.port };

    if (!to.port)
        fail(&error, CODE_INVALID_ARGUMENT, "the sandbox's port must be from 1 to %d", UINT16_MAX);
    else if (id && !to.sandbox)
        fail(&error, CODE_INVALID_ARGUMENT, "E2b-Sandbox-Id: \"%.80s\" is not a sandbox's id", id);
    else if (to.port == E2B_ENVD_PORT && g_str_equal(http_header(exchange, ":method"), "OPTIONS"))
        allow_upload_from_pages(exchange);
    else
        pay_visit(&visit, &to, &error);
    if (error_code(error) == CODE_NOT_FOUND && visit.sandbox)
        e2b_answer_gone(&visit);
    else if (error)
        e2b_answer_error(exchange, error);
    return true;
}
