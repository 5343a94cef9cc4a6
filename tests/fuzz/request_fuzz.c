/* A guest's request to a grant's domain. What goes on must be one request, for that domain. */
#include "nodeagent/gateway/intercept/request.h"
#include "tests/fuzz/fuzz.h"

#define DOMAIN "a.test"

static message *parse(const void *data, size_t size, size_t *left)
{
    g_autoptr(message) request = message_new(HTTP_REQUEST);
    struct buffer input = { 0 };

    buffer_append(&input, data, size);
    bool ok = message_parse(request, &input, NULL) && request->has_head;
    *left = input.size;
    buffer_clear(&input);
    return ok ? g_steal_pointer(&request) : NULL;
}

static verdict *judge(const message *request)
{
    PbGrantTarget target = PB_INIT(GrantTarget);
    PbGrant grant = PB_INIT(Grant);
    PbCredential credential = PB_INIT(Credential);
    PbInterception interception = PB_INIT(Interception);
    char *rules[] = { "deny * /admin/**", "allow * /**" };
    PbGrantTarget *targets = &target;
    PbCredential *credentials = &credential;

    target.domain = DOMAIN;
    target.port = 443;
    target.header = "Authorization";
    target.format = "Bearer {value}";
    grant.name = "key";
    grant.placeholder = "placeholder";
    grant.targets = &targets;
    grant.n_targets = 1;
    grant.rules = rules;
    grant.n_rules = G_N_ELEMENTS(rules);
    credential.grant = &grant;
    credential.secret = "the-real-secret";
    interception.credentials = &credentials;
    interception.n_credentials = 1;
    verdict *judged = request_judge(request, &interception, DOMAIN, target.port);
    g_ptr_array_set_size(judged->grants, 0);
    return judged;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t left;
    unsigned hosts;
    g_autoptr(message) request = size ? parse(data, size, &left) : NULL;
    g_autoptr(verdict) judged = request ? judge(request) : NULL;

    if (!judged || judged->status)
        return 0;
    g_assert(!g_str_has_prefix(judged->path, "/admin/"));
    write_body(judged->head, request, "");
    g_autoptr(message) sent = parse(judged->head->str, judged->head->len, &left);
    g_assert(sent && !left);
    const char *host = message_header(sent, "Host", &hosts);
    g_assert(hosts == 1 && g_ascii_strncasecmp(host, DOMAIN, strlen(DOMAIN)) == 0);
    return 0;
}
