#include "tests/unit/core/story.h"

#define UPDATE(...) ASK(UPDATE_SANDBOX, UpdateSandboxRequest, __VA_ARGS__)
#define LIST(...)                                                                                  \
    REPLY(ListSandboxesResponse, ASK(LIST_SANDBOXES, ListSandboxesRequest, __VA_ARGS__))
#define POLL(...) ASK(POLL_EVENTS, WatchEventsRequest, __VA_ARGS__)

static void lists_are_filtered_by_label_state_and_node(void **state)
{
    sim_add_node(1);
    reply_of(CREATE("a", PAIRS(labels, "team=red", "job=1")));
    struct sim_node *second = sim_add_node(1);
    reply_of(CREATE("b", PAIRS(labels, "team=red", "job=2")));
    sim_fail_over_and_gather();
    sim_unlink(second);
    sim_pass_ms(3000);

    assert_int_equal(LIST(PAIRS(labels, "team=red"))->n_sandboxes, 2);
    assert_int_equal(LIST(PAIRS(labels, "team=red", "job=3"))->n_sandboxes, 0);
    assert_string_equal(LIST(.state = PB_SANDBOX_STATE_UNREACHABLE)->sandboxes[0]->name, "b");
    assert_int_equal(LIST(.node = "n1")->n_sandboxes, 1);
    assert_failed(CREATE(PAIRS(labels, "=x")), CODE_INVALID_ARGUMENT, "is not a key");
    assert_failed(CREATE(PAIRS(labels, "a=\x1b[2J")), CODE_INVALID_ARGUMENT, "no control");
    assert_failed(CREATE(PAIRS(labels, "a=\xff")), CODE_INVALID_ARGUMENT, "bytes of text");
}

static void work_on_many_sandboxes_is_done_a_part_at_a_time(void **state)
{
    sim_add_node(30000)->capacity.cpu_millis = 30000000;
    sim_relink(&sim.nodes[0]);
    for (int i = 0; i < 21001; i++)
        CREATE(PAIRS(labels, i < 20000 ? "age=old" : "age=new"));
    sim_settle();
    const PbListSandboxesResponse *page = LIST(PAIRS(labels, "age=new"));
    assert_int_equal(page->n_sandboxes, 0);
    assert_int_equal(LIST(0, page->next_page_token, PAIRS(labels, "age=new"))->n_sandboxes, 1000);

    assert_failed(ASK(DESTROY_SANDBOXES, DestroySandboxesRequest), CODE_INVALID_ARGUMENT,
                  "at least one");
    for (int round = 0; round < 2; round++) {
        struct sim_call *call =
            ASK(DESTROY_SANDBOXES, DestroySandboxesRequest, PAIRS(labels, "age=new"));

        assert_int_equal(sim.writes.length, 0);
        sim_pass_ms(100);
        const PbDestroySandboxesResponse *gone = reply_of(call);

        assert_int_equal(gone->n_ids, round ? 1 : 1000);
        assert_int_equal(gone->more, !round);
    }
    assert_sandboxes(20000);
}

static void an_update_is_stored_and_reaches_the_node_even_if_it_was_away(void **state)
{
    struct sim_node *node = sim_add_node(1);
    const char *id = REPLY(Sandbox, CREATE("web", PAIRS(labels, "a=1", "b=1")))->id;
    const PbPlacement *placement = g_hash_table_lookup(node->held, id);

    assert_int_equal(placement->idle_timeout_seconds, 1800);
    const PbSandbox *changed =
        reply_of(UPDATE("web", MESSAGE(Timers, IDLE(5)), PAIRS(labels, "b=2"), .n_remove_labels = 1,
                        .remove_labels = (char *[]){ "a" }));
    assert_int_equal(changed->n_labels, 1);
    assert_int_equal(placement->idle_timeout_seconds, 5);
    assert_true(was_forgotten(id));
    assert_failed(ASK(ACQUIRE, AcquireRequest, "web", PAIRS(labels, "b=1")),
                  CODE_FAILED_PRECONDITION, "label b \"2\", not \"1\"");
    assert_failed(ASK(ACQUIRE, AcquireRequest, "web", .timers = MESSAGE(Timers, IDLE(0))),
                  CODE_FAILED_PRECONDITION, "idle timeout 5 s, not 0 s");

    sim_unlink(node);
    reply_of(UPDATE("web", MESSAGE(Timers, IDLE(0))));
    sim_fail_over_and_gather();
    sim_settle();
    assert_int_equal(placement->idle_timeout_seconds, 0);
}

static void an_expired_name_is_an_error_until_a_create_takes_it(void **state)
{
    struct sim_node *node = sim_add_node(1);

    sim_set_quotas("acme", 1, 0);
    const char *id = REPLY(Sandbox, CREATE("web", .timers = MESSAGE(Timers, LIFETIME(10))))->id;
    reply_of(UPDATE("web", MESSAGE(Timers, LIFETIME(20))));
    sim_fail_over_and_gather();
    sim_pass_ms(19000);
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_RUNNING);
    sim_pass_ms(2000);
    assert_int_equal(g_hash_table_size(node->held) + g_hash_table_size(node->fenced), 0);
    assert_true(was_forgotten(id));

    sim_fail_over_and_gather();
    assert_int_equal(state_of("web"), PB_SANDBOX_STATE_EXPIRED);
    assert_failed(UPDATE("web", MESSAGE(Timers, LIFETIME(0))), CODE_FAILED_PRECONDITION, "expired");
    created("rival");
    assert_failed(sim_create("web", NULL), CODE_RESOURCE_EXHAUSTED, "quota");
    assert_failed(sim_acquire("web", "", NULL), CODE_FAILED_PRECONDITION, "has expired");
    reply_of(sim_destroy("rival"));
    const char *successor = created("web")->id;
    assert_string_not_equal(successor, id);
    assert_string_equal(sandbox_of(sim_get("web"))->id, successor);
    assert_sandboxes(1);
}

static void a_marker_goes_once_it_is_not_needed(void **state)
{
    PbTimers *brief = MESSAGE(Timers, LIFETIME(1));

    sim_add_node(3);
    reply_of(ASK(ACQUIRE, AcquireRequest, .timers = brief));
    reply_of(ASK(ACQUIRE, AcquireRequest, .session = "here", .create = true, .timers = brief));
    reply_of(CREATE("web", .timers = brief));
    sim_pass_ms(2000);
    assert_int_equal(g_hash_table_size(sim.records), 2);
    assert_failed(sim_acquire("", "here", NULL), CODE_FAILED_PRECONDITION, "run the command again");
    assert_true(REPLY(AcquireResponse, sim_acquire("", "here", NULL))->created);
    sim_jump_ms(30 * G_TIME_SPAN_DAY / 1000);
    sim_settle();
    assert_sandboxes(1);
}

static void an_idempotency_key_gives_one_sandbox_for_one_request(void **state)
{
    sim_add_node(10);
    struct sim_call *first = CREATE(PAIRS(labels, "a=1", "b=2"), .idempotency_key = "k");
    struct sim_call *second = CREATE(PAIRS(labels, "b=2", "a=1"), .idempotency_key = "k");
    const char *id = REPLY(Sandbox, first)->id;

    assert_string_equal(sandbox_of(second)->id, id);
    sim_fail_over_and_gather();
    assert_string_equal(REPLY(Sandbox, CREATE(PAIRS(labels, "a=1", "b=2"), .idempotency_key = "k",
                                              .wait_seconds = 5))
                            ->id,
                        id);
    assert_failed(CREATE("named", .idempotency_key = "k"), CODE_ALREADY_EXISTS, "another request");
    reply_of(sim_destroy(id));
    reply_of(CREATE("named", .idempotency_key = "k"));
    sim.key_id = "alan";
    reply_of(CREATE(.idempotency_key = "k"));
    assert_sandboxes(2);
}

static void a_retried_create_makes_one_sandbox_however_far_the_first_try_got(void **state)
{
    sim_add_node(10);
    for (unsigned got = 0; got < 8; got++) {
        char name[] = { 'a' + got, 0 };

        sim_settle();
        struct sim_call *first = got & 4 ? sim_create(name, NULL) : sim_acquire("", "", NULL);
        if (got & 1)
            sim_land(SIZE_MAX);
        if (got & 2)
            sim_node_act(&sim.nodes[0]);
        sim_fail_over();
        struct sim_call *retry = sim_retry(first);
        assert_false(retry->done);
        sim_link(&sim.nodes[0]);
        assert_true(g_hash_table_contains(sim.nodes[0].held, sandbox_of(settled(retry))->id));
        assert_sandboxes(got + 1);
    }
}

static void a_retried_destroy_is_done_and_spares_a_newer_sandbox(void **state)
{
    sim_add_node(10);
    reply_of(CREATE("web", PAIRS(labels, "a=1")));
    struct sim_call *by_name = sim_destroy("web");
    struct sim_call *by_label =
        ASK(DESTROY_SANDBOXES, DestroySandboxesRequest, PAIRS(labels, "a=1"));

    sim_land(SIZE_MAX);
    sim_fail_over_and_gather();
    sim_pass_ms(1000);
    reply_of(sim_retry(by_name));
    reply_of(CREATE("web", PAIRS(labels, "a=1")));
    reply_of(sim_retry(by_name));
    reply_of(sim_retry(by_label));
    assert_sandboxes(1);
}

static char *cursor_now(void)
{
    return REPLY(EventBatch, POLL(""))->cursor;
}

static void events_tell_a_sandboxs_life_in_order(void **state)
{
    static const struct {
        PbEventType type;
        PbSandboxState state;
    } life[] = {
        { PB_EVENT_TYPE_CREATED, PB_SANDBOX_STATE_RUNNING },
        { PB_EVENT_TYPE_STATE_CHANGED, PB_SANDBOX_STATE_UNREACHABLE },
        { PB_EVENT_TYPE_STATE_CHANGED, PB_SANDBOX_STATE_RUNNING },
        { PB_EVENT_TYPE_UPDATED, PB_SANDBOX_STATE_RUNNING },
        { PB_EVENT_TYPE_STATE_CHANGED, PB_SANDBOX_STATE_EXPIRED },
        { PB_EVENT_TYPE_DESTROYED },
    };
    struct sim_node *node = sim_add_node(10);
    char *cursor = cursor_now();

    created("web");
    created("other");
    sim_relink(node);
    reply_of(UPDATE("web", MESSAGE(Timers, LIFETIME(1))));
    sim_pass_ms(2000);
    reply_of(sim_destroy("web"));
    const PbEventBatch *batch = reply_of(POLL(cursor, "web"));
    assert_int_equal(batch->n_events, G_N_ELEMENTS(life));
    for (size_t i = 0; i < batch->n_events; i++) {
        assert_int_equal(batch->events[i]->type, life[i].type);
        assert_int_equal(batch->events[i]->state, life[i].state);
    }
    assert_int_equal(REPLY(EventBatch, POLL(batch->events[3]->cursor, "web"))->n_events, 2);
}

static void a_poll_waits_for_what_its_caller_may_see(void **state)
{
    sim_add_node(10);
    char *cursor = cursor_now();
    struct sim_call *poll = POLL(cursor);

    sim.key_id = "oscar";
    created("theirs");
    sim.key_id = "alan";
    assert_string_equal(cursor_now(), cursor);
    created("alans");
    sim_pass_ms(1000);
    assert_false(poll->done);
    sim.key_id = "alice";
    created("mine");
    sim_pass_ms(100);
    assert_int_equal(REPLY(EventBatch, poll)->n_events, 1);
    poll = POLL(REPLY(EventBatch, poll)->cursor);
    sim_pass_ms(10000);
    assert_int_equal(REPLY(EventBatch, poll)->n_events, 0);
    assert_failed(POLL("7"), CODE_INVALID_ARGUMENT, "cursor");
}

static void a_new_leader_or_a_slow_reader_gets_a_gap(void **state)
{
    struct sim_node *node = sim_add_node(1000);
    char *cursor = cursor_now();

    for (int i = 0; i < 1000; i++)
        created("");
    sim_fail_over();
    const PbEventBatch *batch = reply_of(POLL(cursor));
    assert_int_equal(batch->events[0]->type, PB_EVENT_TYPE_GAP);
    sim_link(node);
    assert_string_equal(cursor_now(), batch->cursor);
    assert_int_equal(sim.writes.length, 0);

    for (int i = 0; i < 51; i++)
        sim_relink(node);
    assert_int_equal(REPLY(EventBatch, POLL(batch->cursor))->events[0]->type, PB_EVENT_TYPE_GAP);
}

static void a_sandbox_has_only_so_many_variables(void **state)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    sim_add_node(1);
    while (texts->len < 1001)
        g_ptr_array_add(texts, g_strdup_printf("V%u=", texts->len));
    g_ptr_array_add(texts, NULL);
    void *env = sim_pairs((const char *const *)texts->pdata);

    assert_failed(sim_create("", SETTINGS(.n_env = 1001, .env = env)), CODE_INVALID_ARGUMENT,
                  "limit of 1000");
    reply_of(sim_create("", SETTINGS(.n_env = 1000, .env = env)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(lists_are_filtered_by_label_state_and_node),
        story(work_on_many_sandboxes_is_done_a_part_at_a_time),
        story(an_update_is_stored_and_reaches_the_node_even_if_it_was_away),
        story(an_expired_name_is_an_error_until_a_create_takes_it),
        story(a_marker_goes_once_it_is_not_needed),
        story(an_idempotency_key_gives_one_sandbox_for_one_request),
        story(a_retried_create_makes_one_sandbox_however_far_the_first_try_got),
        story(a_retried_destroy_is_done_and_spares_a_newer_sandbox),
        story(events_tell_a_sandboxs_life_in_order),
        story(a_poll_waits_for_what_its_caller_may_see),
        story(a_new_leader_or_a_slow_reader_gets_a_gap),
        story(a_sandbox_has_only_so_many_variables),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
