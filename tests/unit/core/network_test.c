/* Policies, profiles and the operator's bounds, and how they reach the nodes. */
#include "tests/unit/core/story.h"

#define WORDS(field, ...)                                                                          \
    .n_##field = G_N_ELEMENTS(((char *[]){ __VA_ARGS__ })), .field = (char *[])                    \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define POLICY(...) MESSAGE(NetworkPolicy, __VA_ARGS__)
#define WITH(...) SETTINGS(.network = POLICY(__VA_ARGS__))
#define SET(name, ...) ASK(SET_NETWORK, SetNetworkRequest, name, POLICY(__VA_ARGS__))
#define BOUND(...)                                                                                 \
    OPERATE(UPDATE_TENANT_NETWORK, UpdateTenantNetworkRequest, "acme",                             \
            MESSAGE(TenantNetwork, __VA_ARGS__))
#define CEILING(...) .ceiling = MESSAGE(Ceiling, WORDS(allow, __VA_ARGS__))
#define CONFIGURE(...)                                                                             \
    OPERATE(UPDATE_CLUSTER_NETWORK, UpdateClusterNetworkRequest,                                   \
            MESSAGE(ClusterNetwork, __VA_ARGS__))

#define NONE PB_NETWORK_MODE_NONE
#define FULL PB_NETWORK_MODE_FULL

static const char *joined(char *const *words, size_t count)
{
    GString *text = g_string_new("");

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", words[i]);
    g_ptr_array_add(sim.scraps, text->str);
    return g_string_free(text, false);
}

#define assert_words(message, field, text)                                                         \
    assert_string_equal(joined((message)->field, (message)->n_##field), text)

/* What the first node holds it to; NULL for nothing. */
static const PbEgress *enforced(const char *name)
{
    const PbPlacement *held = g_hash_table_lookup(sim.nodes[0].held, sandbox_of(sim_get(name))->id);

    return held->network ? held->network->egress : NULL;
}

static const char *session_with(PbSettings *settings)
{
    struct sim_call *call = sim_acquire("", "folder", settings);

    reply_of(call);
    return sandbox_of(call)->id;
}

static void a_policy_rides_with_its_placement_and_none_costs_nothing(void **state)
{
    sim_add_node(10);
    const PbSandbox *plain = created("plain");
    reply_of(sim_create("web", WITH(WORDS(allow, "PyPI", "A.test.", "a.test"), WORDS(deny, "go"))));

    assert_null(plain->settings->network);
    assert_null(enforced("plain"));
    assert_int_equal(enforced("web")->mode, PB_NETWORK_MODE_ALLOWLIST);
    assert_words(enforced("web"), allow, "a.test files.pythonhosted.org pypi.org");
    assert_words(enforced("web"), deny, "proxy.golang.org sum.golang.org");

    g_autoptr(GPtrArray) records = sim_records();
    for (unsigned i = 0; i < records->len; i++)
        assert_null(((PbSandboxRecord *)records->pdata[i])->placement->network);
}

static void what_cannot_mean_what_it_says_is_refused(void **state)
{
    const struct {
        PbSettings *settings;
        enum code code;
        const char *part;
    } cases[] = {
        { WITH(NONE, WORDS(allow, "a.test")), CODE_INVALID_ARGUMENT, "nothing passes" },
        { WITH(FULL, WORDS(allow, "10.0.0.1")), CODE_INVALID_ARGUMENT, "is not limited to" },
        { WITH(WORDS(deny, "a.test")), CODE_INVALID_ARGUMENT, "nothing to deny" },
        { WITH(WORDS(allow, "pipy")), CODE_INVALID_ARGUMENT, "neither a full host name nor a" },
        { WITH(WORDS(allow, "pypi:443")), CODE_INVALID_ARGUMENT, "take no port" },
        { WITH(FULL, WORDS(deny, "http://a.test")), CODE_INVALID_ARGUMENT, "deny: \"http" },
        { WITH(FULL, WORDS(deny, "203.0.113.1", "*.a.test")), CODE_INVALID_ARGUMENT,
          "cannot shut out *.a.test" },
        { WITH(.profile = "full", WORDS(deny, "pypi")), CODE_INVALID_ARGUMENT, "cannot shut out" },
        { WITH(9), CODE_INVALID_ARGUMENT, "choose none, allowlist or full" },
        { WITH(.profile = "web"), CODE_INVALID_ARGUMENT, "add --allow" },
        { WITH(.profile = "locked", WORDS(allow, "a.test")), CODE_INVALID_ARGUMENT,
          "profile locked" },
        { WITH(FULL, .profile = "locked"), CODE_INVALID_ARGUMENT, "another network mode" },
        { WITH(.profile = "ci"), CODE_NOT_FOUND, "no profile ci" },
        { WITH(WORDS(allow, "debian")), CODE_FAILED_PRECONDITION, "would open nothing" },
    };

    sim_add_node(10);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_failed(settled(sim_create("box", cases[i].settings)), cases[i].code, cases[i].part);
    assert_sandboxes(0);
}

static void a_session_is_found_by_what_its_policy_means(void **state)
{
    sim_add_node(10);
    const char *plain = session_with(NULL);
    const char *web = session_with(WITH(WORDS(allow, "a.test", "b.test")));

    assert_string_not_equal(web, plain);
    assert_string_equal(session_with(WITH()), plain);
    assert_string_equal(session_with(WITH(NONE)), plain);
    assert_string_equal(session_with(WITH(.profile = "LOCKED")), plain);
    assert_string_equal(
        session_with(WITH(PB_NETWORK_MODE_ALLOWLIST, WORDS(allow, "B.test", "a.test"))), web);

    reply_of(SET((char *)plain, FULL));
    assert_string_not_equal(session_with(WITH(NONE)), plain);
}

static void a_named_sandbox_is_used_only_if_it_has_what_is_asked(void **state)
{
    sim_add_node(10);
    reply_of(sim_create("box", WITH(WORDS(allow, "a.test", "b.test"))));

    reply_of(sim_acquire("box", "", NULL));
    reply_of(sim_acquire("box", "", WITH(.profile = "web", WORDS(allow, "b.test", "a.test"))));
    assert_failed(sim_acquire("box", "", WITH(NONE)), CODE_FAILED_PRECONDITION,
                  "network allowlist, not none");
    assert_failed(sim_acquire("box", "", WITH(WORDS(allow, "a.test"))), CODE_FAILED_PRECONDITION,
                  "b.test too");
    assert_failed(sim_acquire("box", "", WITH(WORDS(deny, "a.test"))), CODE_FAILED_PRECONDITION,
                  "no deny entry a.test");
}

static void profiles_and_defaults_lie_under_what_is_asked(void **state)
{
    sim_add_node(10);
    sim.key_id = "ada";
    reply_of(ASK(SET_PROFILE, NetworkPolicy, WORDS(allow, "*.a.test"), WORDS(deny, "x.a.test"),
                 .profile = "CI"));
    reply_of(
        sim_create("own", WITH(WORDS(allow, "b.test"), WORDS(deny, "c.test"), .profile = "ci")));
    assert_words(enforced("own"), allow, "b.test");
    assert_words(enforced("own"), deny, "c.test x.a.test");

    assert_failed(
        ASK(UPDATE_TENANT, UpdateTenantRequest, .default_settings = WITH(.profile = "cd")),
        CODE_NOT_FOUND, "no profile cd");
    reply_of(ASK(UPDATE_TENANT, UpdateTenantRequest, .default_settings = WITH(.profile = "ci")));
    created("usual");
    assert_words(enforced("usual"), allow, "*.a.test");
    assert_int_equal(enforced(session_with(WITH(NONE)))->mode, NONE);
    assert_failed(sim_create("wide", WITH(FULL)), CODE_INVALID_ARGUMENT, "shut out x.a.test");
    assert_words(enforced(session_with(NULL)), allow, "*.a.test");

    assert_failed(ASK(DELETE_PROFILE, DeleteProfileRequest, "ci"), CODE_FAILED_PRECONDITION,
                  "tenant's default");
    assert_failed(ASK(SET_PROFILE, NetworkPolicy, FULL, .profile = "locked"), CODE_INVALID_ARGUMENT,
                  "built in");
    assert_int_equal(
        REPLY(ListProfilesResponse, ASK(LIST_PROFILES, ListProfilesRequest))->n_profiles, 4);
}

static void a_change_is_answered_once_it_is_stored_and_then_enforced(void **state)
{
    struct sim_node *node = sim_add_node(10);
    const char *id = created("box")->id;
    struct sim_call *change = SET("box", WORDS(allow, "a.test", "b.test"));

    assert_int_equal(node->inbox.length, 0);
    sim_commit(SIZE_MAX);
    assert_false(change->done);
    assert_true(was_forgotten(id));
    assert_words(REPLY(Network, change), allow, "a.test b.test");

    reply_of(SET("box", WORDS(deny, "b.test")));
    sim_fail_over_and_gather();
    assert_words(enforced("box"), allow, "a.test b.test");
    assert_words(enforced("box"), deny, "b.test");

    sim_pass_ms(10000);
    node->failure = CODE_INTERNAL;
    assert_failed(settled(SET("box", FULL)), CODE_UNAVAILABLE, "saved, but node n1");
    node->failure = CODE_OK;
    sim_unlink(node);
    assert_failed(settled(SET("box", NONE)), CODE_UNAVAILABLE, "not connected");
    reply_of(sim_link(node));
    assert_int_equal(enforced("box")->mode, NONE);
}

static void a_ceiling_refuses_new_policies_and_caps_live_ones(void **state)
{
    struct sim_node *node = sim_add_node(10);

    reply_of(sim_create("wide", WITH(FULL)));
    created("plain");
    reply_of(BOUND(CEILING("*.a.test", "pypi"), .connections = 8));
    assert_words(enforced("wide"), ceiling, "*.a.test files.pythonhosted.org pypi.org");
    assert_true(enforced("plain")->capped);

    reply_of(sim_create("within", WITH(WORDS(allow, "*.x.a.test", "pypi"))));
    assert_failed(sim_create("box", WITH(FULL)), CODE_PERMISSION_DENIED, "above the tenant's");
    assert_failed(sim_create("box", WITH(WORDS(allow, "go"))), CODE_PERMISSION_DENIED,
                  "in the bundle go, proxy.golang.org is outside");
    assert_failed(SET("within", WORDS(allow, "x.a.test:22")), CODE_PERMISSION_DENIED, "outside");
    assert_failed(SET("wide", WORDS(deny, "x.a.test")), CODE_INVALID_ARGUMENT, "cannot shut out");
    reply_of(SET("wide", WORDS(deny, "203.0.113.0/24")));

    sim_unlink(node);
    assert_int_equal(REPLY(TenantNetwork, BOUND(.ceiling = MESSAGE(Ceiling)))->pending_sandboxes,
                     3);
    sim_fail_over_and_gather();
    assert_true(enforced("wide")->capped);
    assert_words(enforced("wide"), ceiling, "");
    assert_int_equal(enforced("wide")->connections_max, 8);

    reply_of(OPERATE(UPDATE_TENANT_NETWORK, UpdateTenantNetworkRequest, "acme",
                     WORDS(clear, "ceiling", "connections")));
    assert_false(enforced("wide")->capped);
}

static void a_mirror_stands_in_for_its_bundle_on_live_sandboxes(void **state)
{
    PbMirror *mirrors[] = { MESSAGE(Mirror, "pypi", "https://Mirror.test:8443/simple") };

    sim_add_node(10);
    reply_of(sim_create("box", WITH(WORDS(allow, "pypi"))));
    reply_of(CONFIGURE(.n_mirrors = 1, .mirrors = mirrors));
    reply_of(CONFIGURE(WORDS(reachable, "10.1.0.0/16")));
    assert_words(enforced("box"), allow, "mirror.test:8443");
    assert_words(REPLY(Network, ASK(GET_NETWORK, GetNetworkRequest, "box")), reachable,
                 "10.1.0.0/16");

    assert_words(REPLY(Network, SET("box", WORDS(deny, "pypi"))), deny,
                 "files.pythonhosted.org mirror.test:8443 pypi.org");

    mirrors[0]->url = "https://me:pw@mirror.test/";
    assert_failed(CONFIGURE(.n_mirrors = 1, .mirrors = mirrors), CODE_INVALID_ARGUMENT, "login");
    assert_failed(CONFIGURE(WORDS(reachable, "a.test")), CODE_INVALID_ARGUMENT, "is a name");
    assert_failed(CONFIGURE(WORDS(dns, "10.0.0.0/8")), CODE_INVALID_ARGUMENT, "not a server's");
    assert_failed(CONFIGURE(.extra_cas = "hello"), CODE_INVALID_ARGUMENT, "in PEM");
    assert_failed(CONFIGURE(.upstream_proxy = "proxy:3128"), CODE_INVALID_ARGUMENT, "HOST:PORT");
}

static void a_proxys_password_reaches_nodes_alone(void **state)
{
    struct sim_node *node = sim_add_node(10);
    GHashTableIter each;

    assert_string_equal(
        REPLY(ClusterNetwork, CONFIGURE(.upstream_proxy = "http://me:hunter2@proxy.test:3128"))
            ->upstream_proxy,
        "http://me@proxy.test:3128");
    sim.key_id = "bob";
    ASK(UPDATE_CLUSTER_NETWORK, UpdateClusterNetworkRequest,
        MESSAGE(ClusterNetwork, WORDS(dns, "10.0.0.2")));
    sim_commit(SIZE_MAX);

    const action *sent = g_queue_peek_head(&node->inbox);
    g_autoptr(PbSetEgressRequest) request = pb_unpack(PB_TYPE(SetEgressRequest), sent->body, NULL);
    assert_non_null(strstr(request->restatement->cluster->upstream_proxy, ":hunter2@"));
    g_hash_table_iter_init(&each, sim.store);
    for (GBytes *value; g_hash_table_iter_next(&each, NULL, (void **)&value);)
        assert_null(memmem(g_bytes_get_data(value, NULL), g_bytes_get_size(value), "hunter2", 7));
}

static void register_at(struct sim_node *node, char *address)
{
    reply_of(sim_send(node->link, METHOD_REGISTER_NODE,
                      MESSAGE(RegisterRequest, node->store_id, address, &node->capacity)));
}

static void a_node_that_watches_hears_of_each_new_machine(void **state)
{
    struct sim_node *first = sim_add_node(1), *second = sim_add_node(1);

    register_at(first, "203.0.113.1:7447");
    const PbMachines *known =
        REPLY(Machines, sim_send(first->link, METHOD_WATCH_MACHINES, MESSAGE(Machines)));
    assert_words(known, hosts, "203.0.113.1");

    struct sim_call *watch = sim_send(first->link, METHOD_WATCH_MACHINES, known);
    register_at(second, "203.0.113.1:7448");
    sim_pass_ms(1000);
    assert_false(watch->done);
    register_at(second, "node2.test:7447");
    sim_pass_ms(1000);
    known = REPLY(Machines, watch);
    assert_true(words_contain(known->hosts, known->n_hosts, "node2.test"));

    watch = sim_send(first->link, METHOD_WATCH_MACHINES, known);
    reply_of(sim_send(second->link, METHOD_REGISTER_NODE,
                      MESSAGE(RegisterRequest, second->store_id, "node2.test:7447",
                              &second->capacity, WORDS(own_addresses, "203.0.113.2"))));
    sim_pass_ms(1000);
    known = REPLY(Machines, watch);
    assert_true(words_contain(known->hosts, known->n_hosts, "203.0.113.2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(a_policy_rides_with_its_placement_and_none_costs_nothing),
        story(what_cannot_mean_what_it_says_is_refused),
        story(a_session_is_found_by_what_its_policy_means),
        story(a_named_sandbox_is_used_only_if_it_has_what_is_asked),
        story(profiles_and_defaults_lie_under_what_is_asked),
        story(a_change_is_answered_once_it_is_stored_and_then_enforced),
        story(a_ceiling_refuses_new_policies_and_caps_live_ones),
        story(a_mirror_stands_in_for_its_bundle_on_live_sandboxes),
        story(a_proxys_password_reaches_nodes_alone),
        story(a_node_that_watches_hears_of_each_new_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
