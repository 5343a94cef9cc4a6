#include "tests/unit/core/sim.h"

struct sim sim;

void sim_random_bytes(void *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = g_rand_int(sim.dice);
}

static struct sim_node *node_on(uint32_t link)
{
    for (size_t i = 0; i < sim.node_count; i++)
        if (sim.nodes[i].link == link)
            return &sim.nodes[i];
    return NULL;
}

static void take_answer(action *what)
{
    struct sim_call *call = sim.calls->pdata[what->id];

    assert_false(call->done);
    call->done = true;
    call->error = g_steal_pointer(&what->error);
    if (!call->error)
        call->reply = pb_unpack(methods[call->method].response, what->body, NULL);
}

static void take_forget(const action *what)
{
    g_autoptr(PbForgetRequest) request = pb_unpack(PB_TYPE(ForgetRequest), what->body, NULL);

    assert_int_equal(what->link, sim.api_link);
    for (size_t i = 0; i < request->n_sandbox_ids; i++)
        g_hash_table_add(sim.forgotten, g_strdup(request->sandbox_ids[i]));
}

static void take_actions(void)
{
    for (;;) {
        g_autoptr(action) what = core_next_action(sim.core);

        if (!what)
            return;
        if (what->kind == ACTION_ANSWER) {
            take_answer(what);
        } else if (what->kind == ACTION_WRITE) {
            g_queue_push_tail(&sim.writes, g_steal_pointer(&what));
        } else if (what->kind == ACTION_CALL && what->method == METHOD_FORGET) {
            take_forget(what);
        } else if (what->kind == ACTION_CALL) {
            struct sim_node *node = node_on(what->link);

            assert_non_null(node);
            node->places += what->method == METHOD_PLACE;
            g_queue_push_tail(&node->inbox, g_steal_pointer(&what));
        }
    }
}

static void step(struct event event)
{
    event.now_ms = sim.now_ms;
    event.wall_us = sim.now_ms * 1000;
    core_step(sim.core, &event);
    take_actions();
}

struct sim_call *sim_send(uint32_t link, enum method_id method, const void *request)
{
    struct sim_call *call = g_new0(struct sim_call, 1);
    g_autoptr(GBytes) body = pb_pack(request);
    PbCaller caller = PB_INIT(Caller);

    call->method = method;
    caller.key_id = (char *)sim.key_id;
    g_ptr_array_add(sim.calls, call);
    step((struct event){ EVENT_CALL, .link = link, .id = sim.calls->len - 1,
                         .method = &methods[method], .caller = &caller, .request_id = "",
                         .body = body });
    return call;
}

static PbHeld held_of(const PbPlacement *placement, PbSandboxState state)
{
    PbHeld held = PB_INIT(Held);

    held.id = placement->id;
    held.epoch = placement->epoch;
    held.state = state;
    return held;
}

void sim_link(struct sim_node *node)
{
    PbRegisterRequest request = PB_INIT(RegisterRequest);
    PbTemplateInfo template = PB_INIT(TemplateInfo);
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter each;

    g_hash_table_iter_init(&each, node->held);
    for (PbPlacement *placement; g_hash_table_iter_next(&each, NULL, (void **)&placement);) {
        PbHeld held = held_of(placement, PB_SANDBOX_STATE_RUNNING);

        g_ptr_array_add(list, g_memdup2(&held, sizeof held));
    }
    template.name = template.digest = node->template;
    request.store_id = node->store_id;
    request.address = node->name;
    request.capacity = &node->capacity;
    request.n_templates = 1;
    request.templates = (PbTemplateInfo *[]){ &template };
    request.n_held = list->len;
    request.held = (PbHeld **)list->pdata;
    node->link = ++sim.last_link;
    step((struct event){ EVENT_JOINED, .link = node->link, .node = node->name });
    assert_non_null(sim_send(node->link, METHOD_REGISTER_NODE, &request)->reply);
}

static void break_link(struct sim_node *node, bool relink)
{
    GQueue lost[] = { node->answers, node->inbox };
    uint32_t link = node->link;
    g_autoptr(GError) error = NULL;

    g_queue_init(&node->answers);
    g_queue_init(&node->inbox);
    node->link = 0;
    if (relink)
        sim_link(node);
    step((struct event){ EVENT_LEFT, .link = link });
    fail(&error, CODE_UNAVAILABLE, "the link broke");
    for (size_t i = 0; i < G_N_ELEMENTS(lost); i++)
        for (action *what; (what = g_queue_pop_head(&lost[i])); action_free(what))
            step((struct event){ EVENT_ANSWER, .id = what->id, .error = error });
}

void sim_unlink(struct sim_node *node)
{
    break_link(node, false);
}

void sim_relink(struct sim_node *node)
{
    break_link(node, true);
}

void sim_wipe(struct sim_node *node)
{
    g_hash_table_remove_all(node->held);
    g_snprintf(node->store_id, sizeof node->store_id, "store%u", sim.last_link);
    sim_relink(node);
}

struct sim_node *sim_add_node(unsigned room)
{
    struct sim_node *node = &sim.nodes[sim.node_count++];

    *node = (struct sim_node){
        .store_id = "store",
        .capacity = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Capacity)), 1000000, (uint64_t)512 * room,
                      1000000, 4000, 8192, 16384 },
        .template = "base",
        .held = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, pb_free),
    };
    g_snprintf(node->name, sizeof node->name, "n%u", (unsigned)sim.node_count);
    sim_link(node);
    return node;
}

bool sim_node_act(struct sim_node *node)
{
    action *what = g_queue_pop_head(&node->inbox);

    if (!what)
        return false;
    g_queue_push_tail(&node->answers, what);
    if (node->failure) {
        fail(&what->error, node->failure, "%s cannot", node->name);
    } else if (what->method == METHOD_PLACE) {
        PbPlacement *placement = pb_unpack(PB_TYPE(Placement), what->body, NULL);

        g_hash_table_replace(node->held, placement->id, placement);
    } else {
        g_autoptr(PbRemoveRequest) request = pb_unpack(PB_TYPE(RemoveRequest), what->body, NULL);
        const PbPlacement *placement = g_hash_table_lookup(node->held, request->id);

        if (placement && placement->epoch <= request->epoch)
            g_hash_table_remove(node->held, request->id);
    }
    return true;
}

bool sim_node_answer(struct sim_node *node)
{
    g_autoptr(action) what = g_queue_pop_head(&node->answers);

    if (what)
        step((struct event){ EVENT_ANSWER, .id = what->id, .error = what->error });
    return what != NULL;
}

struct sim_call *sim_report(struct sim_node *node, const PbPlacement *placement,
                            PbSandboxState state, bool ended)
{
    PbReportRequest request = PB_INIT(ReportRequest);
    PbHeld held = held_of(placement, state);

    held.ended = ended;
    request.n_held = 1;
    request.held = (PbHeld *[]){ &held };
    struct sim_call *call = sim_send(node->link, METHOD_REPORT, &request);
    if (ended)
        g_hash_table_remove(node->held, held.id);
    return call;
}

bool sim_commit(size_t most)
{
    size_t count = 0;

    for (; count < most && sim.writes.head; count++) {
        g_autoptr(action) write = g_queue_pop_head(&sim.writes);

        if (write->body)
            g_hash_table_insert(sim.store, g_strdup(write->text), g_bytes_ref(write->body));
        else if (write->text)
            g_hash_table_remove(sim.store, write->text);
    }
    if (count)
        step((struct event){ EVENT_COMMITTED, .writes = count });
    return count > 0;
}

void sim_run_nodes(void)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (size_t i = 0; i < sim.node_count; i++)
            while (sim_node_act(&sim.nodes[i]) || sim_node_answer(&sim.nodes[i]))
                busy = true;
    }
}

void sim_settle(void)
{
    do
        sim_run_nodes();
    while (sim_commit(SIZE_MAX));
}

void sim_stall(void)
{
    g_autoptr(GError) error = NULL;

    fail(&error, CODE_UNAVAILABLE, "the store is down");
    step((struct event){ EVENT_STALLED, .error = error });
}

void sim_advance_ms(int64_t ms)
{
    sim.now_ms += ms;
    step((struct event){ EVENT_TICK });
}

static void lose_leader(void)
{
    g_clear_pointer(&sim.core, core_free);
    g_queue_clear_full(&sim.writes, (GDestroyNotify)action_free);
    for (size_t i = 0; i < sim.node_count; i++) {
        sim.nodes[i].link = 0;
        g_queue_clear_full(&sim.nodes[i].inbox, (GDestroyNotify)action_free);
        g_queue_clear_full(&sim.nodes[i].answers, (GDestroyNotify)action_free);
    }
    for (unsigned i = 0; i < sim.calls->len; i++) {
        struct sim_call *call = sim.calls->pdata[i];

        if (!call->done)
            fail(&call->error, CODE_UNAVAILABLE, "the link broke");
        call->done = true;
    }
}

void sim_fail_over(void)
{
    GHashTableIter each;
    void *key, *value;

    lose_leader();
    sim.core = core_new(sim_random_bytes);
    g_hash_table_iter_init(&each, sim.store);
    while (g_hash_table_iter_next(&each, &key, &value))
        assert_true(core_load(sim.core, key, value, NULL));
    step((struct event){ EVENT_LEAD, .term = ++sim.term });
    step((struct event){ EVENT_JOINED, .link = sim.api_link = ++sim.last_link });
}

static void store_key(char *id, char *tenant, PbRole role)
{
    PbRecord record = PB_INIT(Record);
    PbKeyRecord key = PB_INIT(KeyRecord);

    key.id = key.hash = id;
    key.tenant = tenant;
    key.role = role;
    record.version = 1;
    record.kind_case = PB_RECORD_KEY;
    record.key = &key;
    g_hash_table_insert(sim.store, g_strconcat("key/", id, NULL), pb_pack(&record));
}

static void call_free(void *arg)
{
    struct sim_call *call = arg;

    pb_free(call->reply);
    g_clear_error(&call->error);
    g_free(call);
}

void sim_begin(uint32_t seed)
{
    sim = (struct sim){
        .store =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .calls = g_ptr_array_new_with_free_func(call_free),
        .forgotten = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .key_id = "alice",
        .dice = g_rand_new_with_seed(seed),
    };
    sim.core = core_new(sim_random_bytes);
    assert_true(core_found(sim.core, "acme", SIM_KEY_HASH, NULL));
    take_actions();
    sim_settle();
    store_key("alice", "acme", PB_ROLE_MEMBER);
    store_key("alan", "acme", PB_ROLE_MEMBER);
    store_key("rita", "acme", PB_ROLE_READ_ONLY);
    store_key("bob", "other", PB_ROLE_OPERATOR);
    sim_fail_over();
    sim_advance_ms(60000);
}

void sim_end(void)
{
    lose_leader();
    for (size_t i = 0; i < sim.node_count; i++)
        g_hash_table_unref(sim.nodes[i].held);
    g_hash_table_unref(sim.store);
    g_hash_table_unref(sim.forgotten);
    g_ptr_array_unref(sim.calls);
    g_rand_free(sim.dice);
}
