#include "common/pki/pem.h"
#include "tests/unit/core/story.h"

#define SECRET "sk-the-real-secret"
#define WORDS(field, ...)                                                                          \
    .n_##field = G_N_ELEMENTS(((char *[]){ __VA_ARGS__ })), .field = ((char *[]){ __VA_ARGS__ })
#define GRANTS(...) SETTINGS(WORDS(grants, __VA_ARGS__))

static struct sim_call *as_admin(enum method_id method, const void *request)
{
    const char *before = sim.key_id;

    sim.key_id = "ada";
    struct sim_call *call = sim_send(sim.api_link, method, request);
    sim.key_id = before;
    return call;
}

#define ADMIN(method, Type, ...) as_admin(METHOD_##method, MESSAGE(Type, __VA_ARGS__))
#define ADD(...) ADMIN(ADD_GRANT, AddGrantRequest, __VA_ARGS__)

static bool holds_secret(GBytes *bytes)
{
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);

    return memmem(data, size, SECRET, strlen(SECRET)) || memmem(data, size, "PRIVATE KEY", 11);
}

static const PbEgress *placed_egress(struct sim_node *node, const PbSandbox *sandbox)
{
    return ((PbPlacement *)g_hash_table_lookup(node->held, sandbox->id))->network->egress;
}

/* What the node is sent once the writes so far are stored, or NULL. */
static PbSetEgressRequest *next_change(struct sim_node *node)
{
    sim_commit(SIZE_MAX);
    const action *sent = g_queue_peek_tail(&node->inbox);

    return sent ? pb_unpack(PB_TYPE(SetEgressRequest), sent->body, NULL) : NULL;
}

static void a_secret_goes_only_to_the_node_of_a_sandbox_that_names_it(void **state)
{
    struct sim_node *node = sim_add_node(10);

    reply_of(ADD("openai", SECRET));
    reply_of(ADD("github", "another"));
    const PbSandbox *with = sandbox_of(settled(sim_create("with", GRANTS("openai", "openai"))));
    const PbEgress *egress = placed_egress(node, with);
    const PbCredential *credential = *egress->interception->credentials;
    g_autoptr(X509) leaf = pem_read_certificate(credential->certificate, NULL);

    assert_null(((PbPlacement *)g_hash_table_lookup(node->held, created("plain")->id))->network);
    assert_int_equal(egress->interception->n_credentials, 1);
    assert_string_equal(credential->secret, SECRET);
    assert_int_equal(egress->mode, PB_NETWORK_MODE_ALLOWLIST);
    assert_int_equal(egress->n_allow, 1);
    assert_string_equal(*egress->allow, "api.openai.com:443");
    assert_int_equal(X509_check_ca(leaf), 0);
    assert_int_equal(X509_check_host(leaf, "api.openai.com", 0, 0, NULL), 1);
    assert_int_equal(X509_check_host(leaf, "api.github.com", 0, 0, NULL), 0);

    reply_of(ASK(LIST_GRANTS, ListGrantsRequest));
    reply_of(ASK(GET_NETWORK, GetNetworkRequest, "with"));
    reply_of(ASK(GET_AUTHORITY, GetAuthorityRequest));
    g_autoptr(GList) records = g_hash_table_get_values(sim.store);
    for (const GList *record = records; record; record = record->next)
        assert_false(holds_secret(record->data));
    for (unsigned i = 0; i < sim.calls->len; i++) {
        const struct sim_call *call = sim.calls->pdata[i];
        g_autoptr(GBytes) reply = call && call->reply ? pb_pack(call->reply) : NULL;

        assert_false(reply && holds_secret(reply));
    }
}

static void rotation_and_removal_are_answered_once_nodes_have_them(void **state)
{
    struct sim_node *node = sim_add_node(10);

    reply_of(ADD("api", "old", WORDS(domains, "a.test:8443"), WORDS(rules, "allow get /v1/**")));
    reply_of(sim_create("with", GRANTS("api")));
    created("plain");
    sim_fail_over_and_gather();

    struct sim_call *rotating = ADD("api", SECRET);
    g_autoptr(PbSetEgressRequest) rotated = next_change(node);
    const PbCredential *credential = *(*rotated->sandboxes)->egress->interception->credentials;
    assert_false(rotating->done);
    assert_int_equal(rotated->n_sandboxes, 1);
    assert_string_equal(credential->secret, SECRET);
    assert_string_equal(*credential->grant->rules, "allow GET /v1/**");
    assert_int_equal((*REPLY(Grant, rotating)->targets)->port, 8443);

    struct sim_call *renewing = ADMIN(ROTATE_AUTHORITY, RotateAuthorityRequest);
    g_autoptr(PbSetEgressRequest) renewed = next_change(node);
    const PbInterception *now = (*renewed->sandboxes)->egress->interception;
    assert_string_equal(now->authority, REPLY(Authority, renewing)->certificate);
    assert_string_equal(now->authority, REPLY(Authority, sim_retry(renewing))->certificate);
    assert_string_not_equal((*now->credentials)->certificate, credential->certificate);

    struct sim_call *removing = ADMIN(REMOVE_GRANT, RemoveGrantRequest, "api");
    g_autoptr(PbSetEgressRequest) removed = next_change(node);
    assert_false(removing->done);
    assert_int_equal((*removed->sandboxes)->egress->n_allow, 0);
    assert_int_equal((*removed->sandboxes)->egress->interception->n_credentials, 0);
    reply_of(removing);
    assert_failed(settled(ADMIN(REMOVE_GRANT, RemoveGrantRequest, "api")), CODE_NOT_FOUND, "api");

    sim_unlink(node);
    assert_int_equal(REPLY(Grant, ADD("api", SECRET, "openai"))->pending_sandboxes, 1);
}

static void grants_are_a_set_that_a_sandbox_is_made_with(void **state)
{
    sim_add_node(10);
    reply_of(ADD("openai", SECRET));
    reply_of(ADD("github", SECRET));
    const char *id = sandbox_of(settled(sim_acquire("", "s", GRANTS("openai", "github"))))->id;

    assert_string_equal(sandbox_of(settled(sim_acquire("", "s", GRANTS("github", "openai"))))->id,
                        id);
    assert_string_not_equal(sandbox_of(settled(sim_acquire("", "s", NULL)))->id, id);
    assert_failed(settled(sim_acquire(id, "", GRANTS("openai"))), CODE_FAILED_PRECONDITION,
                  "the grants github, openai, not openai");
    assert_failed(settled(sim_create("", GRANTS("absent"))), CODE_NOT_FOUND, "no grant absent");
    assert_failed(
        settled(ADMIN(UPDATE_TENANT, UpdateTenantRequest, .default_settings = GRANTS("openai"))),
        CODE_INVALID_ARGUMENT, "cannot be a default");

    const PbAuthority *ours = REPLY(Authority, ASK(GET_AUTHORITY, GetAuthorityRequest));
    sim.key_id = "oscar";
    assert_failed(settled(sim_create("", GRANTS("openai"))), CODE_NOT_FOUND, "no grant openai");
    assert_string_not_equal(REPLY(Authority, ASK(GET_AUTHORITY, GetAuthorityRequest))->fingerprint,
                            ours->fingerprint);
}

static void a_provider_fills_in_what_is_left_out(void **state)
{
    const PbGrant *moved = REPLY(Grant, ADD("work-ai", SECRET, "Anthropic",
                                            WORDS(domains, "AI.Corp.test.", "ai.corp.test:443")));
    const PbGrant *again = REPLY(Grant, ADD("work-ai", SECRET, "anthropic"));
    const PbGrant *own = REPLY(
        Grant, ADD("own", SECRET, WORDS(domains, "a.test"), "X-Key", .default_variable = "MY_KEY"));

    assert_int_equal(moved->n_targets, 1);
    assert_string_equal((*moved->targets)->header, "x-api-key");
    assert_string_equal(moved->variables[0], "ANTHROPIC_API_KEY");
    assert_string_equal(moved->variables[1], "PADDOCK_GRANT_WORK_AI");
    assert_string_equal((*again->targets)->domain, "ai.corp.test");
    assert_string_equal((*own->targets)->format, "{value}");
    assert_string_equal(*own->variables, "MY_KEY");
    assert_string_equal(*REPLY(Grant, ADD("own", SECRET, .default_variable = "NEW"))->variables,
                        "MY_KEY");

    const PbListGrantsResponse *first =
        REPLY(ListGrantsResponse, ASK(LIST_GRANTS, ListGrantsRequest, 1));
    const PbListGrantsResponse *last =
        REPLY(ListGrantsResponse, ASK(LIST_GRANTS, ListGrantsRequest, 1, first->next_page_token));
    assert_string_equal((*first->grants)->name, "own");
    assert_string_equal((*last->grants)->name, "work-ai");
    assert_string_equal(last->next_page_token, "");
}

static void a_bad_grant_is_refused_without_quoting_its_value(void **state)
{
    const struct {
        struct sim_call *call;
        const char *reason;
    } cases[] = {
        { ADD("openai", ""), "one line" },
        { ADD("openai", SECRET "\r\nHost: b.test"), "one line" },
        { ADD("a/b", SECRET, "openai"), "grant" },
        { ADD("api", SECRET), "needs a domain" },
        { ADD("api", SECRET, "nobody"), "no provider" },
        { ADD("api", SECRET, WORDS(domains, "*.a.test")), "written out" },
        { ADD("api", SECRET, WORDS(domains, "203.0.113.7")), "written out" },
        { ADD("api", SECRET, WORDS(domains, "https://a.test")), "not a URL" },
        { ADD("openai", SECRET, .header = "X: y"), "its name alone" },
        { ADD("openai", SECRET, .header = "host"), "cannot carry" },
        { ADD("openai", SECRET, .format = "Bearer " SECRET), "{value}" },
        { ADD("openai", SECRET, WORDS(rules, "allow GET /../")), "rule" },
        { ADD("openai", SECRET, WORDS(variables, "A=\"b")), "variable name" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(strstr(settled(cases[i].call)->error->message, SECRET));
        assert_failed(cases[i].call, CODE_INVALID_ARGUMENT, cases[i].reason);
    }
    assert_int_equal(REPLY(ListGrantsResponse, ASK(LIST_GRANTS, ListGrantsRequest))->n_grants, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_secret_goes_only_to_the_node_of_a_sandbox_that_names_it),
        story(rotation_and_removal_are_answered_once_nodes_have_them),
        story(grants_are_a_set_that_a_sandbox_is_made_with),
        story(a_provider_fills_in_what_is_left_out),
        story(a_bad_grant_is_refused_without_quoting_its_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
