/* Random calls and faults from a seed, with the cluster's promises checked after each. */
#include "tests/unit/core/story.h"

#define SEEDS 400
#define STEPS 300
#define NODES 3
#define ROOM 3

static struct {
    uint32_t seed;
    GHashTable *promised;  /* ids that a caller was given */
    GHashTable *released;  /* ids that a destroy was asked for */
    GHashTable *destroyed; /* ids whose destroy was answered */
    GHashTable *heard;     /* calls */
} history;

#define check(condition) check_at(condition, #condition, __LINE__)

static void check_at(bool holds, const char *condition, int line)
{
    if (!holds)
        print_error("seed %u\n", history.seed);
    _assert_true(holds, condition, __FILE__, line);
}

static int roll(int sides)
{
    return g_rand_int_range(sim.dice, 0, sides);
}

static const char *some_name(void)
{
    static const char *const names[] = { "a", "b", "c", "d" };

    return names[roll(G_N_ELEMENTS(names))];
}

static void destroy_one(void)
{
    const PbListSandboxesResponse *list = sim_list(0, "")->reply;

    if (list && list->n_sandboxes) {
        char *id = list->sandboxes[roll((int)list->n_sandboxes)]->id;

        g_hash_table_add(history.released, id);
        sim_destroy(id);
    }
}

static gboolean is_ephemeral(void *id, void *placement, void *unused)
{
    return ((const PbPlacement *)placement)->ephemeral;
}

static void end_ephemeral(struct sim_node *node)
{
    const PbPlacement *placement = g_hash_table_find(node->held, is_ephemeral, NULL);

    if (placement && node->link)
        sim_report(node, placement, PB_SANDBOX_STATE_STOPPED, true);
    else if (placement)
        g_hash_table_remove(node->held, placement->id);
}

static void make_a_call(struct sim_node *node)
{
    switch (roll(7)) {
    case 0:
        sim_create(some_name(), NULL);
        break;
    case 1:
        sim_acquire(some_name(), "", NULL);
        break;
    case 2:
        sim_acquire("", some_name(), NULL);
        break;
    case 3:
        sim_acquire("", "", NULL);
        break;
    case 4:
        end_ephemeral(node);
        break;
    default:
        destroy_one();
    }
}

static void make_a_fault(struct sim_node *node)
{
    static const enum code failures[] = { CODE_OK, CODE_OK, CODE_RESOURCE_EXHAUSTED,
                                          CODE_INTERNAL };
    int fault = roll(20);

    if (fault < 1)
        sim_wipe(node);
    else if (fault < 4)
        sim_fail_over();
    else if (fault < 7 && sim.writes.length)
        sim_stall();
    else if (fault < 10)
        sim_unlink(node);
    else if (fault < 13)
        sim_relink(node);
    else
        node->failure = failures[roll(G_N_ELEMENTS(failures))];
}

static void take_a_step(void)
{
    struct sim_node *node = &sim.nodes[roll(NODES)];
    int kind = roll(100);

    if (kind < 25)
        make_a_call(node);
    else if (kind < 32)
        make_a_fault(node);
    else if (kind < 36)
        sim_advance_ms(roll(3000));
    else if (kind < 55)
        sim_commit(1 + roll(3));
    else if (!node->link)
        sim_link(node);
    else if (kind < 78)
        sim_node_act(node);
    else
        sim_node_answer(node);
}

static void hear_answers(void)
{
    for (unsigned i = 0; i < sim.calls->len; i++) {
        struct sim_call *call = sim.calls->pdata[i];

        if (!call->reply || !g_hash_table_add(history.heard, call))
            continue;
        if (call->method == METHOD_DESTROY_SANDBOX)
            g_hash_table_add(history.destroyed, ((PbDestroySandboxResponse *)call->reply)->id);
        if (call->method != METHOD_ACQUIRE && call->method != METHOD_CREATE_SANDBOX)
            continue;
        const PbSandbox *sandbox = sandbox_of(call);
        check(!g_hash_table_contains(history.destroyed, sandbox->id));
        if (sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL)
            g_hash_table_add(history.promised, sandbox->id);
    }
}

static struct sim_node *node_of(const PbSandboxRecord *record)
{
    return &sim.nodes[record->node[1] - '1'];
}

static bool is_lost(const PbSandboxRecord *record)
{
    return !g_str_equal(record->store_id, node_of(record)->store_id);
}

static bool is_held(const PbSandboxRecord *record)
{
    return g_hash_table_contains(node_of(record)->held, record->placement->id);
}

static void check_promises(void)
{
    g_autoptr(GPtrArray) records = sim_records();
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;

    for (unsigned i = 0; i < records->len; i++) {
        PbSandboxRecord *record = ((PbRecord *)records->pdata[i])->sandbox;
        char *name = *record->affinity ? record->affinity : record->placement->name;

        g_hash_table_insert(by_id, record->placement->id, record);
        check(!g_hash_table_contains(history.destroyed, record->placement->id));
        check(!*name || g_hash_table_add(names, name));
    }
    g_hash_table_iter_init(&each, history.promised);
    for (void *id; g_hash_table_iter_next(&each, &id, NULL);) {
        const PbSandboxRecord *record = g_hash_table_lookup(by_id, id);

        check(g_hash_table_contains(history.released, id) ||
              (record && (is_held(record) || is_lost(record))));
    }
}

static void heal(void)
{
    for (size_t i = 0; i < NODES; i++) {
        sim.nodes[i].failure = CODE_OK;
        if (!sim.nodes[i].link)
            sim_link(&sim.nodes[i]);
    }
    for (int round = 0; round < 2; round++) {
        sim_advance_ms(60000);
        sim_settle();
    }
}

/* Records and nodes agree, every call is answered, and all the room that is free can be had. */
static void check_nothing_leaked(void)
{
    g_autoptr(GPtrArray) records = sim_records();
    unsigned living = 0, held = 0;

    for (unsigned i = 0; i < sim.calls->len; i++)
        check(((struct sim_call *)sim.calls->pdata[i])->done);
    for (unsigned i = 0; i < records->len; i++) {
        const PbSandboxRecord *record = ((PbRecord *)records->pdata[i])->sandbox;

        check(is_held(record) != is_lost(record));
        check(state_of(record->placement->id) ==
              (is_lost(record) ? PB_SANDBOX_STATE_LOST : PB_SANDBOX_STATE_RUNNING));
        living += is_held(record);
    }
    for (size_t i = 0; i < NODES; i++) {
        check(g_hash_table_size(sim.nodes[i].held) <= ROOM);
        held += g_hash_table_size(sim.nodes[i].held);
    }
    check(held == living);
    for (; held < NODES * ROOM; held++)
        check(sim_create("", NULL)->error == NULL);
    check(error_code(sim_create("", NULL)->error) == CODE_RESOURCE_EXHAUSTED);
}

static void no_schedule_of_faults_breaks_a_promise(void **state)
{
    unsigned promises = 0, destroys = 0;

    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GHashTable) promised = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GHashTable) released = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GHashTable) destroyed = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GHashTable) heard = g_hash_table_new(NULL, NULL);

        history = (typeof(history)){ seed, promised, released, destroyed, heard };
        sim_begin(seed);
        for (int i = 0; i < NODES; i++)
            sim_add_node(ROOM);
        for (int i = 0; i <= STEPS; i++) {
            (i < STEPS ? take_a_step : heal)();
            hear_answers();
            check_promises();
        }
        check_nothing_leaked();
        promises += g_hash_table_size(promised);
        destroys += g_hash_table_size(destroyed);
        sim_end();
    }
    assert_true(promises > SEEDS && destroys > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_schedule_of_faults_breaks_a_promise),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
