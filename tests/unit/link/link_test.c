#include "tests/unit/support.h"

#include <netinet/tcp.h>
#include <sys/wait.h>

#include "common/link/uplink.h"
#include "common/pki/certificate.h"
#include "tests/unit/link/scheduler.h"
#include "tests/unit/ports.h"

#define NODE "n1" NODE_IDENTITY_SUFFIX

struct peer {
    struct uplink *link;
    const char *urls[3];
    enum method_id method;
    uint64_t term, last_served;
    unsigned links, unlinks, refusals_left;
    const char *greeting; /* a call to make in `linked` */
};

static identity *authority, *other_authority;
/* Uplinks last as long as the process, and so must what they point to. */
static GPtrArray *kept;

static void *keep(void *pointer)
{
    g_ptr_array_add(kept, pointer);
    return pointer;
}

static identity *issue(const identity *from, const char *name)
{
    return keep(identity_issue(from, name, NULL, NULL));
}

static char *ask(struct peer *peer, const char *text, GError **err)
{
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);
    PbCaller caller = PB_INIT(Caller);

    caller.tenant = "acme";
    request.key_hash = (char *)text;
    g_autoptr(GBytes) packed = pb_pack(&request);
    g_autoptr(GBytes) bytes = uplink_call(peer->link, peer->method, &caller, packed, err);
    g_autoptr(PbCaller) reply = bytes ? pb_unpack(PB_TYPE(Caller), bytes, err) : NULL;
    return reply ? g_strdup(reply->tenant) : NULL;
}

static void expect(struct peer *peer, const char *text, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *reply = ask(peer, text, &error);

    assert_no_error(error);
    assert_string_equal(reply, expected);
}

static void expect_error(struct peer *peer, const char *text, enum code code, const char *part)
{
    g_autoptr(GError) error = NULL;

    assert_null(ask(peer, text, &error));
    assert_error(&error, code, part);
}

/* Whether the reply, or the error, has that part. */
static bool says(struct peer *peer, const char *text, const char *part)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *reply = ask(peer, text, &error);

    return strstr(reply ? reply : error->message, part) != NULL;
}

static bool on_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    struct peer *peer = arg;

    peer->term = g_str_equal(cluster_id, "cluster") ? term : 0;
    peer->links++;
    if (peer->refusals_left) {
        peer->refusals_left--;
        return fail(err, CODE_UNAVAILABLE, "not yet");
    }
    g_autofree char *reply = peer->greeting ? ask(peer, peer->greeting, err) : NULL;
    return reply || !peer->greeting;
}

static void on_unlinked(void *arg)
{
    ((struct peer *)arg)->unlinks++;
}

static GBytes *serve(const struct method *method, GBytes *bytes, void *arg, GError **err)
{
    struct peer *peer = arg;
    g_autoptr(PbRemoveRequest) request = pb_unpack(method->request, bytes, err);

    if (request->epoch == ++peer->last_served && g_str_equal(fiber_request_id(), "down") &&
        fiber_deadline() != NO_DEADLINE)
        return g_bytes_new(NULL, 0);
    fail(err, CODE_ABORTED, "out of order, or without its request id and deadline");
    return NULL;
}

static struct peer *dial(const identity *me, const char *url, const char *second_url)
{
    struct peer *peer = keep(g_new0(struct peer, 1));
    struct uplink_config config = { peer->urls, me, on_linked, on_unlinked, serve, peer };

    peer->urls[0] = url;
    peer->urls[1] = second_url;
    peer->method = peer_kind_of(me->name) == PEER_NODE ? METHOD_REGISTER_NODE : METHOD_AUTHENTICATE;
    peer->link = uplink_start(&config, NULL);
    assert_non_null(peer->link);
    return peer;
}

static struct peer *linked(const char *name, const struct scheduler *scheduler)
{
    struct peer *peer = dial(issue(authority, name), scheduler->url, NULL);

    eventually(uplink_is_up(peer->link));
    return peer;
}

static struct scheduler start(const char *scheme, const char *name, uint64_t term)
{
    struct scheduler scheduler = { keep(free_url(scheme)), issue(authority, name) };

    scheduler_start(&scheduler, term);
    return scheduler;
}

static void a_call_carries_its_caller_deadline_and_status(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 7);
    struct peer *api = linked(API_IDENTITY, &scheduler), *node = linked(NODE, &scheduler);

    assert_int_equal(api->term, 7);
    fiber_set_request_id("r1");
    expect(node, "who", "n1 acme r1 0");
    expect_error(api, "refuse", CODE_NOT_FOUND, "as asked");
    {
        g_auto(fiber_scope) limit = fiber_limit(30000);
        expect(api, "who", "api.paddock acme r1 1");
    }
    {
        g_auto(fiber_scope) limit = fiber_limit(20);
        expect_error(api, "ignore", CODE_DEADLINE_EXCEEDED, "deadline");
    }
    g_autofree char *large = g_strnfill(MESSAGE_MAX - 16, 'x');
    g_autofree char *too_large = g_strnfill(MESSAGE_MAX, 'x');
    expect_error(api, too_large, CODE_RESOURCE_EXHAUSTED, "over the limit");
    expect(api, large, large);
    scheduler_kill(&scheduler);
}

struct flood {
    struct peer *peer;
    unsigned next, wrong;
};

static void flood_calls(void *arg)
{
    struct flood *flood = arg;

    while (flood->next < 20000) {
        g_autofree char *number = g_strdup_printf("%u", ++flood->next);
        g_autofree char *reply = ask(flood->peer, number, NULL);

        flood->wrong += g_strcmp0(reply, number) != 0;
        if (flood->next % 7 == 0)
            fiber_yield();
    }
}

static void calls_keep_their_order_both_ways_under_load(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 1);
    struct flood flood = { linked(NODE, &scheduler) };
    fiber *callers[50];

    for (size_t i = 0; i < G_N_ELEMENTS(callers); i++)
        callers[i] = fiber_spawn(flood_calls, &flood);
    expect(flood.peer, "calls 3000", "in order");
    for (size_t i = 0; i < G_N_ELEMENTS(callers); i++)
        fiber_join(callers[i]);
    assert_int_equal(flood.wrong, 0);
    scheduler_kill(&scheduler);
}

static void kill_soon(void *scheduler)
{
    fiber_yield();
    scheduler_kill(scheduler);
}

static void a_restarted_scheduler_is_found_and_no_call_is_repeated(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 1);
    struct peer *api = linked(API_IDENTITY, &scheduler);

    for (uint64_t term = 2; term < 8; term++) {
        expect(api, "1", "1");
        kill(scheduler.pid, SIGSTOP);
        fiber_go(kill_soon, &scheduler);
        expect_error(api, "1", CODE_UNAVAILABLE, "broke");
        expect_error(api, "1", CODE_UNAVAILABLE, scheduler.url);
        assert_int_equal(api->unlinks, term - 1);
        scheduler_start(&scheduler, term);
        eventually(uplink_is_up(api->link));
        assert_int_equal(api->term, term);
    }
    scheduler_kill(&scheduler);
}

static void each_kind_of_peer_calls_only_its_own_services(void **state)
{
    struct scheduler scheduler = start("tcp", SCHEDULER_IDENTITY, 1);
    struct peer *api = linked(API_IDENTITY, &scheduler), *node = linked(NODE, &scheduler);

    for (enum method_id id = 0; id < METHOD_COUNT; id++) {
        const char *service = methods[id].service;
        bool nodes_own = g_str_equal(service, "Fleet") || g_str_equal(service, "Remnants") ||
                         g_str_equal(service, "Companions");
        bool for_api = methods[id].route == PB_ROUTE_SCHEDULER && !nodes_own;
        bool for_node =
            nodes_own || g_str_equal(service, "Chains") || id == METHOD_RENEW_CERTIFICATE;

        api->method = node->method = id;
        assert_true(says(api, "echo", for_api ? "echo" : "may not call"));
        assert_true(says(node, "echo", for_node ? "echo" : "may not call"));
    }
    api->method = METHOD_AUTHENTICATE;
    expect_error(api, "calls 1", CODE_PERMISSION_DENIED, "Remove");
    scheduler_kill(&scheduler);
}

static void strangers_are_refused_and_members_still_link(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 1);
    struct scheduler node_as_scheduler = start(*scheme, NODE, 1);
    identity *foreign = issue(other_authority, API_IDENTITY);
    identity *foreign_trusting_us = issue(other_authority, API_IDENTITY);
    bool tls = !g_str_equal(*scheme, "tcp");

    foreign_trusting_us->ca = (keep(foreign_trusting_us->ca), authority->ca);
    struct peer *refused[] = {
        dial(foreign, scheduler.url, NULL),
        dial(foreign_trusting_us, scheduler.url, NULL),
        dial(issue(authority, API_IDENTITY), node_as_scheduler.url, NULL),
        dial(issue(authority, ETCD_IDENTITY), scheduler.url, NULL),
    };
    eventually(says(refused[3], "", "etcd.paddock cannot link to scheduler.paddock"));
    /* With TLS these three never get as far as a frame. */
    eventually(tls || says(refused[0], "", "not from this cluster's authority"));
    eventually(tls || says(refused[1], "", "not from this cluster's authority"));
    eventually(tls || says(refused[2], "", NODE " cannot link to api.paddock"));
    fiber_sleep(500, NULL);
    expect(linked(API_IDENTITY, &scheduler), "peers", "1");
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_int_equal(refused[i]->links, 0);
    scheduler_kill(&scheduler);
    scheduler_kill(&node_as_scheduler);
}

/* Closes in one of the ways that a dying program's connections do. */
static void hang_up(int fd, int way)
{
    struct linger reset = { .l_onoff = 1 };

    if (way & 1)
        shutdown(fd, SHUT_WR);
    if (way & 2)
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(fd);
}

static struct sockaddr_in address_of(const char *url)
{
    return (struct sockaddr_in){ AF_INET,
                                 htons(g_ascii_strtoull(strrchr(url, ':') + 1, NULL, 10)),
                                 { htonl(INADDR_LOOPBACK) } };
}

static void peers_that_die_while_connecting_do_not_stop_the_listener(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 1);
    struct sockaddr_in address = address_of(scheduler.url);

    for (int way = 0; way < 4; way++) {
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

        kill(scheduler.pid, SIGSTOP);
        assert_int_equal(waitpid(scheduler.pid, NULL, WUNTRACED), scheduler.pid);
        assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
        hang_up(fd, way);
        kill(scheduler.pid, SIGCONT);
        fiber_sleep(50, NULL);
        linked(API_IDENTITY, &scheduler);
    }
    scheduler_kill(&scheduler);
}

/* As when its machine loses power: the other end is told nothing. */
static void vanish_once_greeted(int fd)
{
    assert_int_equal(read(fd, &(char){ 0 }, 1), 1);
    assert_int_equal(setsockopt(fd, SOL_TCP, TCP_REPAIR, &(int){ 1 }, sizeof(int)), 0);
    close(fd);
}

static void a_scheduler_that_dies_while_accepting_does_not_stop_the_dialler(void **scheme)
{
    struct scheduler scheduler = { keep(free_url(*scheme)), issue(authority, SCHEDULER_IDENTITY) };
    struct sockaddr_in address = address_of(scheduler.url);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = { 10 };

    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 1), 0);
    struct peer *api = dial(issue(authority, API_IDENTITY), scheduler.url, NULL);
    for (int i = 0; i < 100; i++) {
        int fd = accept(listener, NULL, NULL);

        assert_true(fd >= 0);
        hang_up(fd, i);
        fiber_yield();
    }
    if (g_str_equal(*scheme, "tls+tcp"))
        vanish_once_greeted(accept(listener, NULL, NULL));
    close(listener);
    scheduler_start(&scheduler, 1);
    eventually(uplink_is_up(api->link));
    scheduler_kill(&scheduler);
}

static void chatter(void *peer)
{
    g_autofree char *text = g_strnfill(3000, 'x');

    while (fiber_sleep(uplink_is_up(((struct peer *)peer)->link) ? 0 : 2, NULL))
        g_free(ask(peer, text, NULL));
}

static void pipes_that_close_in_mid_message_do_not_stop_the_dialler(void **scheme)
{
    struct scheduler scheduler = start(*scheme, SCHEDULER_IDENTITY, 1);
    struct peer *api = linked(API_IDENTITY, &scheduler);
    fiber *talkers[8];

    for (size_t i = 0; i < G_N_ELEMENTS(talkers); i++)
        talkers[i] = fiber_spawn(chatter, api);
    for (int round = 0; round < 40; round++) {
        eventually(says(api, "echo", "echo"));
        expect_error(api, "drop", CODE_UNAVAILABLE, "broke");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(talkers); i++)
        fiber_stop(talkers[i]);
    eventually(says(api, "peers", "1"));
    scheduler_kill(&scheduler);
}

static void another_version_is_refused_by_name(void **state)
{
    g_autoptr(GError) error = NULL;
    struct handshake handshake;
    PbLinkHello hello = PB_INIT(LinkHello);

    hello.version = 99;
    handshake_begin(&handshake, issue(authority, SCHEDULER_IDENTITY));
    assert_false(handshake_hear(&handshake, &hello, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "its peer version 99; run the same release");
    handshake_clear(&handshake);
}

static void plain_tcp_stays_on_loopback(void **state)
{
    static const char *const cases[][2] = {
        { "tcp://0.0.0.0:1", "use tls+tcp://" },
        { "tcp://:1", "use tls+tcp://" },
        { "inproc://x", "neither" },
        { "127.0.0.1:1", "neither" },
    };
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct hub_config config = { cases[i][0], issue(authority, SCHEDULER_IDENTITY) };

        assert_null(hub_start(&config, &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void the_newest_leader_is_followed_and_never_an_older_one(void **state)
{
    struct scheduler old = start("tcp", SCHEDULER_IDENTITY, 5);
    struct scheduler standby = start("tcp", SCHEDULER_IDENTITY, 0);
    struct peer *api = dial(issue(authority, API_IDENTITY), standby.url, old.url);

    eventually(uplink_is_up(api->link));
    assert_int_equal(api->term, 5);
    kill(standby.pid, SIGUSR1);
    eventually(api->term == 100 && uplink_is_up(api->link));
    expect_error(api, "down", CODE_UNAVAILABLE, "broke");
    eventually(says(api, "", "its term, 5, ended when term 100 began"));
    assert_int_equal(api->links, 2);
    scheduler_kill(&old);
    scheduler_kill(&standby);
}

static void a_link_is_up_only_once_linked_succeeds(void **state)
{
    struct scheduler scheduler = start("tcp", SCHEDULER_IDENTITY, 1);
    struct peer *node = dial(issue(authority, NODE), scheduler.url, NULL);
    struct peer *stuck = dial(issue(authority, NODE), scheduler.url, NULL);

    node->refusals_left = 2;
    node->greeting = "echo";
    stuck->greeting = "calls 1";
    eventually(uplink_is_up(node->link));
    assert_int_equal(node->links, 3);
    assert_int_equal(node->unlinks, 0);
    eventually(stuck->links);
    expect_error(stuck, "echo", CODE_UNAVAILABLE, "no scheduler");
    assert_int_equal(stuck->last_served, 0);
    scheduler_kill(&scheduler);
}

static void silence_is_noticed_at_both_ends_and_idleness_is_not(void **state)
{
    struct scheduler scheduler = start("tcp", SCHEDULER_IDENTITY, 1);
    struct peer *api = linked(API_IDENTITY, &scheduler);

    fiber_sleep((int64_t)8 * TEST_HEARTBEAT_MS, NULL);
    assert_int_equal(api->unlinks, 0);

    g_usleep((gulong)12 * TEST_HEARTBEAT_MS * 1000);
    eventually(api->unlinks == 1 && uplink_is_up(api->link));

    kill(scheduler.pid, SIGSTOP);
    expect_error(api, "echo", CODE_UNAVAILABLE, "broke");
    kill(scheduler.pid, SIGCONT);
    eventually(uplink_is_up(api->link) && says(api, "peers", "1"));
    scheduler_kill(&scheduler);
}

static identity *issue_briefly(const char *name)
{
    identity *own = issue(authority, name);
    g_autofree char *brief =
        certificate_renew(authority, own->certificate, TEST_LIFE_SECONDS / 3600.0, NULL);

    assert_true(identity_update(own, brief, NULL));
    return own;
}

static void links_are_made_again_after_the_first_certificates_have_run_out(void **state)
{
    struct scheduler scheduler = { keep(free_url("tls+tcp")), issue_briefly(SCHEDULER_IDENTITY),
                                   .authority = authority };
    identity *own = issue_briefly(API_IDENTITY);
    g_autofree char *fingerprint = certificate_fingerprint(own->certificate, NULL);

    scheduler_start(&scheduler, 1);
    struct peer *api = dial(own, scheduler.url, NULL);
    uplink_renew(api->link, own);
    fiber_sleep((int64_t)(TEST_LIFE_SECONDS + 1) * 1000, NULL);
    assert_true(own->generation > 1);

    unsigned links = api->links;
    kill(scheduler.pid, SIGSTOP);
    eventually(!uplink_is_up(api->link));
    kill(scheduler.pid, SIGCONT);
    eventually(api->links > links && uplink_is_up(api->link));
    expect(api, "key", fingerprint);
    scheduler_kill(&scheduler);
}

#define on_both_transports(test)                                                                   \
    cmocka_unit_test_prestate(test, "tcp"), cmocka_unit_test_prestate(test, "tls+tcp")

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        on_both_transports(a_call_carries_its_caller_deadline_and_status),
        on_both_transports(calls_keep_their_order_both_ways_under_load),
        on_both_transports(a_restarted_scheduler_is_found_and_no_call_is_repeated),
        on_both_transports(strangers_are_refused_and_members_still_link),
        on_both_transports(peers_that_die_while_connecting_do_not_stop_the_listener),
        on_both_transports(a_scheduler_that_dies_while_accepting_does_not_stop_the_dialler),
        on_both_transports(pipes_that_close_in_mid_message_do_not_stop_the_dialler),
        cmocka_unit_test(each_kind_of_peer_calls_only_its_own_services),
        cmocka_unit_test(another_version_is_refused_by_name),
        cmocka_unit_test(plain_tcp_stays_on_loopback),
        cmocka_unit_test(the_newest_leader_is_followed_and_never_an_older_one),
        cmocka_unit_test(a_link_is_up_only_once_linked_succeeds),
        cmocka_unit_test(silence_is_noticed_at_both_ends_and_idleness_is_not),
        cmocka_unit_test(links_are_made_again_after_the_first_certificates_have_run_out),
    };

    if (argc > 1)
        return fiber_main(scheduler_main, argv);
    kept = g_ptr_array_new();
    authority = identity_new_authority("ours", NULL);
    other_authority = identity_new_authority("theirs", NULL);
    return run_tests_on_loop(tests);
}
