/* paddock-scheduler itself, on a real etcd, between an API server's link and a simulated node's. */
#include "tests/unit/etcd/server.h"

#include <sys/wait.h>

#include "common/link/uplink.h"
#include "tests/unit/ports.h"

#define KEY_HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct {
    identity *authority, *api_identity, *node_identity;
    char *urls[3];
    GPid schedulers[2];
    struct uplink *api, *node;
    PbCaller *caller;
    uint64_t term;
    GHashTable *held; /* PbPlacement, by id */
    unsigned forgotten;
} world;

static bool api_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    world.term = term;
    return true;
}

static bool node_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    PbCapacity capacity = {
        PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Capacity)), 1 << 30, 1 << 30, 1 << 30, 4000, 4096, 4096
    };
    PbTemplateInfo base = PB_INIT(TemplateInfo);
    PbRegisterRequest request = PB_INIT(RegisterRequest);
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;

    g_hash_table_iter_init(&each, world.held);
    for (PbPlacement *placement; g_hash_table_iter_next(&each, NULL, (void **)&placement);) {
        PbHeld held = PB_INIT(Held);

        held.id = placement->id;
        held.epoch = placement->epoch;
        held.state = PB_SANDBOX_STATE_RUNNING;
        g_ptr_array_add(list, g_memdup2(&held, sizeof held));
    }
    base.name = "base";
    request.store_id = "store";
    request.address = "127.0.0.1:1";
    request.capacity = &capacity;
    request.n_templates = 1;
    request.templates = (PbTemplateInfo *[]){ &base };
    request.n_held = list->len;
    request.held = (PbHeld **)list->pdata;
    g_autoptr(PbNothing) reply =
        uplink_call_pb(world.node, METHOD_REGISTER_NODE, NULL, &request, err);
    return reply != NULL;
}

static GBytes *serve(const struct method *method, GBytes *bytes, void *arg, GError **err)
{
    void *request = pb_unpack(method->request, bytes, err);

    if (method->id == METHOD_PLACE) {
        g_hash_table_replace(world.held, ((PbPlacement *)request)->id, request);
        return g_bytes_new(NULL, 0);
    }
    if (method->id == METHOD_REMOVE)
        g_hash_table_remove(world.held, ((PbRemoveRequest *)request)->id);
    else if (method->id == METHOD_FORGET)
        world.forgotten++;
    pb_free(request);
    return g_bytes_new(NULL, 0);
}

static void start_scheduler(int index, bool founder)
{
    g_autofree char *path = g_strdup_printf("%s/%d.conf", server.folder, index);
    g_autofree char *config =
        g_strdup_printf("[scheduler]\nlisten=%s\nidentity=scheduler\nauthority=authority\netcd=%s\n"
                        "etcd_identity=etcd-client\nstore=store\naudit_spool=audit\n%s",
                        world.urls[index], server.url,
                        founder ? "first_tenant=acme\nfirst_key_hash=" KEY_HASH "\n" : "");
    g_autofree char *test = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *program = g_canonicalize_filename("../../../bin/paddock-scheduler", test);

    assert_true(g_file_set_contents(path, config, -1, NULL));
    world.schedulers[index] = child_start((char *[]){ program, "--config", path, NULL }, 0);
}

static void dial_schedulers(void)
{
    g_autofree char *folder = g_build_filename(server.folder, "scheduler", NULL);
    g_autofree char *authority = g_build_filename(server.folder, "authority", NULL);

    world.authority = identity_new_authority("cluster authority", NULL);
    g_autoptr(identity) scheduler = identity_issue(world.authority, SCHEDULER_IDENTITY, NULL, NULL);
    assert_true(identity_save(scheduler, folder, NULL));
    assert_true(identity_save(world.authority, authority, NULL));
    world.api_identity = identity_issue(world.authority, API_IDENTITY, NULL, NULL);
    world.node_identity = identity_issue(world.authority, "n1" NODE_IDENTITY_SUFFIX, NULL, NULL);
    world.held = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pb_free);
    for (int i = 0; i < 2; i++)
        world.urls[i] = g_strdup_printf("tcp://127.0.0.1:%d", free_port());
    const char *const *urls = (const char *const *)world.urls;
    world.api = uplink_start(
        &(struct uplink_config){ urls, world.api_identity, api_linked, NULL, serve }, NULL);
    world.node = uplink_start(
        &(struct uplink_config){ urls, world.node_identity, node_linked, NULL, serve }, NULL);
}

static int setup(void **state)
{
    PbAuthenticateRequest request = PB_INIT(AuthenticateRequest);

    server_setup(state);
    if (!world.api)
        dial_schedulers();
    start_scheduler(0, true);
    eventually(uplink_is_up(world.api));
    request.key_hash = KEY_HASH;
    world.caller = uplink_call_pb(world.api, METHOD_AUTHENTICATE, NULL, &request, NULL);
    assert_string_equal(world.caller->tenant, "acme");
    return 0;
}

static int teardown(void **state)
{
    for (int i = 0; i < 2; i++)
        if (world.schedulers[i])
            assert_int_equal(child_end(world.schedulers[i], SIGTERM), 0);
    memset(world.schedulers, 0, sizeof world.schedulers);
    eventually(!uplink_is_up(world.api) && !uplink_is_up(world.node));
    g_hash_table_remove_all(world.held);
    pb_free(world.caller);
    return server_teardown(state);
}

static PbAcquireResponse *acquire(const char *name, GError **err)
{
    PbAcquireRequest request = PB_INIT(AcquireRequest);

    request.sandbox = (char *)name;
    request.create = true;
    return uplink_call_pb(world.api, METHOD_ACQUIRE, world.caller, &request, err);
}

static bool can_acquire(const char *name)
{
    g_autoptr(PbAcquireResponse) reply = acquire(name, NULL);

    return reply != NULL;
}

static void await_new_leader(uint64_t old_term)
{
    eventually(world.term > old_term && uplink_is_up(world.api));
}

static void sandboxes_outlive_a_killed_scheduler_and_destroyed_ones_stay_gone(void **state)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);
    g_autoptr(PbAcquireResponse) kept = acquire("kept", NULL);
    g_autoptr(PbAcquireResponse) doomed = acquire("doomed", NULL);

    request.sandbox = "doomed";
    g_autoptr(PbDestroySandboxResponse) destroyed =
        uplink_call_pb(world.api, METHOD_DESTROY_SANDBOX, world.caller, &request, NULL);
    assert_string_equal(destroyed->id, doomed->sandbox->id);
    assert_int_equal(g_hash_table_size(world.held), 1);
    assert_int_equal(world.forgotten, 1);

    child_end(world.schedulers[0], SIGKILL);
    start_scheduler(0, false);
    await_new_leader(world.term);
    g_autoptr(PbAcquireResponse) again = acquire("kept", NULL);
    g_autoptr(PbAcquireResponse) fresh = acquire("doomed", NULL);
    assert_string_equal(again->sandbox->id, kept->sandbox->id);
    assert_false(again->created);
    assert_true(fresh->created && fresh->epoch > kept->epoch);
}

static void a_stopped_leader_is_replaced_and_comes_back_as_a_standby(void **state)
{
    g_autoptr(PbAcquireResponse) kept = acquire("kept", NULL);

    start_scheduler(1, false);
    kill(world.schedulers[0], SIGSTOP);
    await_new_leader(world.term);
    kill(world.schedulers[0], SIGCONT);
    g_autoptr(PbAcquireResponse) later = acquire("later", NULL);
    assert_true(later->created);

    uint64_t term = world.term;
    assert_int_equal(child_end(world.schedulers[1], SIGTERM), 0);
    world.schedulers[1] = 0;
    await_new_leader(term);
    g_autoptr(PbAcquireResponse) again = acquire("later", NULL);
    assert_string_equal(again->sandbox->id, later->sandbox->id);
    assert_int_equal(g_hash_table_size(world.held), 2);
}

static void without_etcd_changes_fail_and_reads_go_on(void **state)
{
    g_autoptr(GError) error = NULL;

    assert_true(can_acquire("kept"));
    server_kill();
    assert_null(acquire("new", &error));
    assert_error(&error, CODE_UNAVAILABLE, "check etcd");
    assert_true(can_acquire("kept"));
    server_start();
    eventually(can_acquire("other"));
    eventually(g_hash_table_size(world.held) == 2);
}

static void create_many(void *failures)
{
    for (int i = 0; i < 10; i++)
        *(int *)failures += !can_acquire("");
}

static void a_flood_of_creates_is_placed(void **state)
{
    fiber *clients[300];
    int failures = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
        clients[i] = fiber_spawn(create_many, &failures);
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
        fiber_join(clients[i]);
    assert_int_equal(failures, 0);
    assert_int_equal(g_hash_table_size(world.held), 10 * G_N_ELEMENTS(clients));
}

static enum code try_renewal(struct uplink *link)
{
    PbNothing request = PB_INIT(Nothing);
    g_autoptr(GError) error = NULL;

    pb_free(uplink_call_pb(link, METHOD_RENEW_CERTIFICATE, NULL, &request, &error));
    return error_code(error);
}

static void a_removed_node_cannot_renew_even_if_it_skips_registering(void **state)
{
    static struct uplink *unregistered;
    PbRemoveNodeRequest request = PB_INIT(RemoveNodeRequest);

    eventually(try_renewal(world.node) == CODE_OK);
    request.node = "n1";
    g_autoptr(PbNode) removed =
        uplink_call_pb(world.api, METHOD_REMOVE_NODE, world.caller, &request, NULL);
    assert_non_null(removed);
    unregistered =
        uplink_start(&(struct uplink_config){ (const char *const *)world.urls, world.node_identity,
                                              api_linked, NULL, serve },
                     NULL);
    eventually(try_renewal(unregistered) == CODE_PERMISSION_DENIED);
}

int main(void)
{
#define story(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        story(sandboxes_outlive_a_killed_scheduler_and_destroyed_ones_stay_gone),
        story(a_stopped_leader_is_replaced_and_comes_back_as_a_standby),
        story(without_etcd_changes_fail_and_reads_go_on),
        story(a_flood_of_creates_is_placed),
        story(a_removed_node_cannot_renew_even_if_it_skips_registering),
    };

    return run_tests_with_server(tests, G_N_ELEMENTS(tests));
}
