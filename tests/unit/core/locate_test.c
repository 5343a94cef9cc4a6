/* Finding a process's node from its id. */
#include "common/base/process_id.h"
#include "tests/unit/core/story.h"

#define LOST_MS 300000

static struct sim_call *locate(const char *node)
{
    g_autofree char *id = process_id_new(node, NULL);
    uint64_t tag;

    assert_true(process_id_read(id, &tag, NULL));
    return settled(
        ASK(ACQUIRE, AcquireRequest, .keeper_case = PB_ACQUIRE_REQUEST_NODE_TAG, .node_tag = tag));
}

static void an_id_leads_to_its_node_until_that_is_lost(void **state)
{
    struct sim_node *first = sim_add_node(10);

    sim_add_node(10);
    sim_add_node(10);
    assert_string_equal(REPLY(AcquireResponse, locate("n2"))->sandbox->node, "n2");
    assert_failed(locate("n4"), CODE_NOT_FOUND, NO_SUCH_PROCESS);
    sim_unlink(first);
    assert_string_equal(REPLY(AcquireResponse, locate("n1"))->sandbox->node, "n1");
    sim_pass_ms(LOST_MS);
    assert_failed(locate("n1"), CODE_DATA_LOSS, "lost with its node");
    assert_sandboxes(0);
}

static void only_a_member_is_held_to_its_own_sandboxes(void **state)
{
    sim_add_node(10);
    sim.key_id = "alice";
    const PbViewer *member = REPLY(AcquireResponse, locate("n1"))->viewer;
    assert_string_equal(member->tenant, "acme");
    assert_string_equal(member->name, created("web")->owner);
    assert_false(member->sees_all);
    sim.key_id = "rita";
    assert_true(REPLY(AcquireResponse, locate("n1"))->viewer->sees_all);
    sim.key_id = "nobody";
    assert_failed(locate("n1"), CODE_UNAUTHENTICATED, "key");
}

/* 0 if the sandbox's tenant lives. */
static int64_t orphaned_before(const struct sim_node *node, char *tenant, int64_t created_us)
{
    PbKeeping *kept[] = { MESSAGE(Keeping, tenant, created_us) };
    const PbKeepings *gone = REPLY(
        Keepings, settled(sim_send(node->link, METHOD_FIND_REMNANTS, MESSAGE(Keepings, 1, kept))));

    return gone->n_keepings ? gone->keepings[0]->created_us : 0;
}

static int64_t create_in_new_tenant(void)
{
    sim.key_id = sim_add_tenant("new");
    const PbTimestamp *time = created("web")->created_at;
    return time->seconds * G_USEC_PER_SEC + time->nanos / 1000;
}

static void a_node_learns_whose_records_are_a_deleted_tenants(void **state)
{
    const struct sim_node *node = sim_add_node(10);
    int64_t first = create_in_new_tenant();

    assert_int_equal(orphaned_before(node, "new", first), 0);
    OPERATE(DELETE_TENANT, DeleteTenantRequest, "new", true);
    sim_pass_ms(100);
    int64_t bound = orphaned_before(node, "new", first);
    int64_t second = create_in_new_tenant();
    assert_in_range(bound, first + 1, second);
    assert_in_range(orphaned_before(node, "new", first), first + 1, second);
    assert_int_equal(orphaned_before(node, "new", second), 0);
}

static void ids_keep_their_form(void **state)
{
    static const char *const wrong[] = { "", "pr-", "sb-7207232f14d03bd17df42474",
                                         "pr-7207232f14d03bd17df4247",
                                         "pr-7207232f14d03bd17df42474 " };
    GError *error = NULL;
    uint64_t tag;

    assert_true(process_id_read("pr-7207232f14d03bd17df42474", &tag, NULL));
    assert_int_equal(tag, node_tag_of("node1"));
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_false(process_id_read(wrong[i], &tag, &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, "give an id");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(an_id_leads_to_its_node_until_that_is_lost),
        story(only_a_member_is_held_to_its_own_sandboxes),
        story(a_node_learns_whose_records_are_a_deleted_tenants),
        cmocka_unit_test(ids_keep_their_form),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
