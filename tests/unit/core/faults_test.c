/* Random calls and faults from a seed, with the cluster's promises checked after each. */
#include "tests/unit/core/guests.h"
#include "tests/unit/core/story.h"

#ifdef __SANITIZE_ADDRESS__
#define SEEDS 2000
#else
#define SEEDS 4000
#endif
#define STEPS 420
#define NODES 3
#define ROOM 3
#define LOST_SECONDS 6
#define QUOTA_SANDBOXES 4
#define QUOTA_MEMORY_MIB 2560

static char *const tenants[] = { "acme", "other", "third" };

static struct history {
    uint32_t seed;
    const char *keys[G_N_ELEMENTS(tenants)];
    GHashTable *promised;  /* ids that a caller was given */
    GHashTable *released;  /* ids that a destroy was asked for, or that were stored as expired */
    GHashTable *destroyed; /* ids whose destroy was answered */
    GHashTable *doomed;    /* ids that were on a node which was wiped or long silent */
    GHashTable *final;     /* ids that were stored as lost or expired */
    GHashTable *uses;      /* each sandbox's last, by id */
    GPtrArray *open;       /* calls whose answers are still to be heard */
    unsigned calls_seen;
    bool third_is_deleted; /* or has been asked to be */
} history;

struct use {
    unsigned work;
    int64_t lost_ns; /* of the recovery that the caller was shown */
};

/* So that a change which makes the schedules too tame is noticed. */
static struct {
    unsigned promises, destroys, losses, expiries, fences, retries, waits;
    unsigned uses, pauses, moves, setbacks;
} seen;

#define check(condition) check_at(condition, #condition, __LINE__)
#define has(set, id) g_hash_table_contains(history.set, id)
#define add(set, id) g_hash_table_add(history.set, g_strdup(id))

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

static char *some_name(void)
{
    static char *const names[] = { "", "a", "b", "c" };

    return names[roll(G_N_ELEMENTS(names))];
}

static void change_one(bool destroy)
{
    const PbListSandboxesResponse *list = sim_list(0, "")->reply;
    char *id = list && list->n_sandboxes ? list->sandboxes[roll((int)list->n_sandboxes)]->id : NULL;

    if (id && destroy) {
        add(released, id);
        sim_destroy(id);
    } else if (id) {
        ASK(UPDATE_SANDBOX, UpdateSandboxRequest, id,
            MESSAGE(Timers, IDLE(roll(9)), LIFETIME(roll(20))));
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
    PbSettings *size = SETTINGS(.memory_mib = roll(4) ? 512 : 1024);
    double wait_seconds = roll(2) * roll(30);
    g_autofree char *label = g_strdup_printf("call=%u", sim.calls->len);
    int kind = roll(10);

    sim.key_id = history.keys[roll(G_N_ELEMENTS(tenants))];
    if (kind < 3)
        CREATE(some_name(), size, PAIRS(labels, label), .wait_seconds = wait_seconds);
    else if (kind < 5)
        ASK(ACQUIRE, AcquireRequest, some_name(), .create = true, .wait_seconds = wait_seconds);
    else if (kind < 6)
        ASK(ACQUIRE, AcquireRequest, "", some_name(), size, true, .wait_seconds = wait_seconds);
    else if (kind < 7)
        end_ephemeral(node);
    else
        change_one(kind < 9);
}

static void doom_all_on(const struct sim_node *node)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(node->held);

    for (const GList *each = ids; each; each = each->next)
        add(doomed, each->data);
}

static void idle_all_on(struct sim_node *node)
{
    g_autoptr(GList) all = g_hash_table_get_values(node->held);

    for (const GList *each = all; each; each = each->next)
        if (!((const PbPlacement *)each->data)->ephemeral && roll(2))
            guest_idle(node, ((const PbPlacement *)each->data)->id);
}

static void set_cordon(struct sim_node *node, bool cordoned)
{
    sim.key_id = "bob";
    if (cordoned)
        ASK(DRAIN_NODE, DrainNodeRequest, node->name);
    else
        ASK(UPDATE_NODE, UpdateNodeRequest, node->name,
            .cordon_case = PB_UPDATE_NODE_REQUEST_CORDONED);
}

static void pause_or_move(struct sim_node *node)
{
    int kind = roll(12);

    sim.key_id = history.keys[roll(G_N_ELEMENTS(tenants))];
    const PbListSandboxesResponse *list = sim_list(0, "")->reply;
    char *id = list && list->n_sandboxes ? list->sandboxes[roll((int)list->n_sandboxes)]->id : NULL;

    if (!roll(40)) {
        doom_all_on(node);
        sim_wipe(node);
        return;
    }
    if (kind < 1)
        idle_all_on(node);
    else if (kind < 4)
        set_cordon(node, kind == 1);
    else if (id && kind < 7)
        ASK(PAUSE_SANDBOX, PauseSandboxRequest, id);
    else if (id && kind < 8)
        ASK(RESUME_SANDBOX, ResumeSandboxRequest, id, !roll(4));
    else if (id)
        ASK(ACQUIRE, AcquireRequest, id, .create = true);
}

static void pass_time(int64_t ms)
{
    for (const struct sim_node *node = sim.nodes; node < sim.nodes + NODES; node++)
        if (!node->link && sim.now_ms + ms - node->linked_ms >= LOST_SECONDS * 1000)
            doom_all_on(node);
    sim_advance_ms(ms);
}

static void hang_up(void)
{
    struct sim_call *call =
        history.open->len ? history.open->pdata[roll((int)history.open->len)] : NULL;

    if (call && call->link == sim.api_link)
        sim_cancel(call);
}

static void make_a_fault(struct sim_node *node)
{
    static const enum code failures[] = { CODE_OK, CODE_OK, CODE_OK, CODE_RESOURCE_EXHAUSTED,
                                          CODE_INTERNAL };
    int fault = roll(100);

    if (fault < 3) {
        doom_all_on(node);
        sim_wipe(node);
    } else if (fault < 5) {
        history.third_is_deleted = true;
        sim.key_id = "bob";
        ASK(DELETE_TENANT, DeleteTenantRequest, "third", true);
    } else if (fault < 20) {
        sim_land(roll(4));
        sim_fail_over();
    } else if (fault < 30 && sim.writes.length) {
        sim_stall();
    } else if (fault < 38) {
        sim_unlink_api();
        sim_link_api();
    } else if (fault < 46) {
        hang_up();
    } else if (fault < 66 && node->link) {
        sim_unlink(node);
        pass_time(roll(2 * LOST_SECONDS * 1000));
    } else if (fault < 76) {
        sim_relink(node);
    } else {
        node->failure = failures[roll(G_N_ELEMENTS(failures))];
    }
}

static void take_a_step(void)
{
    struct sim_node *node = &sim.nodes[roll(NODES)];
    int extra = history.seed % 4 ? 10 : 60;
    int kind = roll(100 + extra) - extra;

    if (kind < 0)
        pause_or_move(node);
    else if (kind < 22)
        make_a_call(node);
    else if (kind < 28)
        make_a_fault(node);
    else if (kind < 33)
        pass_time(roll(3000));
    else if (kind < 55)
        sim_commit(1 + roll(5));
    else if (!node->link)
        sim_link(node);
    else if (kind < 78)
        sim_node_act(node);
    else
        sim_node_answer(node);
}

static const char *call_of(const PbSandboxRecord *record)
{
    return record->n_labels ? record->labels[0]->value : NULL;
}

/* A create is never told that its own sandbox has taken the name. */
static void check_rival(const struct sim_call *call)
{
    const char *mention = strstr(call->error->message, "sb-");
    g_autofree char *id = mention ? g_strndup(mention, strcspn(mention, ";")) : g_strdup("");
    const PbRecord *rival = g_hash_table_lookup(sim.records, id);

    check(!rival || g_strcmp0(call_of(rival->sandbox), call->call_id) != 0);
}

/* What a caller finds is all that the last one left, unless it is shown a recovery. */
static void use(const struct sim_call *call)
{
    const PbAcquireResponse *route = call->reply;
    char *id = route->sandbox->id;
    const PbRecovery *recovery = route->sandbox->recovery;
    struct sim_guest *guest = guest_use(&sim.nodes[route->node_address[1] - '1'], id, route->epoch);
    const struct use *last = g_hash_table_lookup(history.uses, id) ?: &(struct use){ 0 };
    g_autoptr(PbAcquireRequest) asked = pb_unpack(PB_TYPE(AcquireRequest), call->body, NULL);
    struct use now = { ++seen.uses };

    if (!guest) {
        sim.key_id = call->key_id;
        if (!asked->wake)
            ASK(ACQUIRE, AcquireRequest, id, .create = true, .wake = true);
        return;
    }
    if (recovery)
        now.lost_ns = recovery->lost_at->seconds * 1000000000 + recovery->lost_at->nanos;
    if (guest->work != last->work) {
        check(recovery && (recovery->news || now.lost_ns != last->lost_ns) && has(doomed, id));
        seen.setbacks++;
    }
    guest->work = now.work;
    g_hash_table_insert(history.uses, g_strdup(id), g_memdup2(&now, sizeof now));
}

static void hear(const struct sim_call *call)
{
    bool makes = call->method == METHOD_ACQUIRE || call->method == METHOD_CREATE_SANDBOX;

    if (call->broken && (makes || methods[call->method].public)) {
        seen.retries++;
        sim_retry(call);
    } else if (error_code(call->error) == CODE_ALREADY_EXISTS) {
        check_rival(call);
    } else if (call->method == METHOD_DESTROY_SANDBOX) {
        check(error_code(call->error) != CODE_NOT_FOUND || !call->retried);
        if (call->reply)
            add(destroyed, ((PbDestroySandboxResponse *)call->reply)->id);
    } else if (makes && call->reply) {
        const PbSandbox *sandbox = sandbox_of(call);

        check(!has(destroyed, sandbox->id));
        if (sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL)
            add(promised, sandbox->id);
        if (call->method == METHOD_ACQUIRE)
            use(call);
    } else if (call->method == METHOD_PAUSE_SANDBOX && call->reply) {
        const PbRecord *record = g_hash_table_lookup(sim.records, ((PbSandbox *)call->reply)->id);

        check(!record || record->sandbox->final_state || record->sandbox->rest->state);
        seen.pauses++;
    }
}

static void hear_answers(void)
{
    do {
        while (history.calls_seen < sim.calls->len)
            g_ptr_array_add(history.open, sim.calls->pdata[history.calls_seen++]);
        for (unsigned i = 0; i < history.open->len;) {
            if (((struct sim_call *)history.open->pdata[i])->done)
                hear(g_ptr_array_remove_index(history.open, i));
            else
                i++;
        }
    } while (history.calls_seen < sim.calls->len);
}

static struct sim_node *node_of(const PbSandboxRecord *record)
{
    return &sim.nodes[record->node[1] - '1'];
}

static bool is_held(const PbSandboxRecord *record)
{
    return g_hash_table_contains(node_of(record)->held, record->placement->id);
}

static const char *name_of(const PbSandboxRecord *record)
{
    return *record->affinity ? record->affinity : record->placement->name;
}

/* Against its tenant's other records: no name or call twice, and no quota passed. */
static void check_among(const PbSandboxRecord *record, const GPtrArray *records)
{
    unsigned count = 0, memory_mib = 0;

    for (unsigned i = 0; i < records->len; i++) {
        const PbSandboxRecord *other = records->pdata[i];

        if (!g_str_equal(other->placement->tenant, record->placement->tenant))
            continue;
        count += !other->final_state;
        memory_mib += other->final_state ? 0 : other->placement->settings->memory_mib;
        check(other == record || !*name_of(record) ||
              !g_str_equal(name_of(other), name_of(record)));
        check(other == record || !call_of(record) ||
              g_strcmp0(call_of(other), call_of(record)) != 0);
    }
    check(count <= QUOTA_SANDBOXES && memory_mib <= QUOTA_MEMORY_MIB);
}

/* Only a node that was given up for lost can still be running a second copy. */
static void check_copies(const char *id)
{
    unsigned running = 0;

    for (const struct sim_node *node = sim.nodes; node < sim.nodes + NODES; node++)
        running += guest_on(node, id) && guest_on(node, id)->state == PB_SANDBOX_STATE_RUNNING;
    check(running <= 1 || has(doomed, id));
}

static bool is_in_store(const PbSandboxRecord *record)
{
    return record->rest && (record->rest->parked_us || record->rest->arriving);
}

static void check_record(const PbSandboxRecord *record)
{
    const char *id = record->placement->id;

    check(!has(destroyed, id));
    check_copies(id);
    check(record->final_state || !has(final, id));
    if (record->final_state == PB_SANDBOX_STATE_EXPIRED)
        add(released, id);
    if (record->final_state == PB_SANDBOX_STATE_LOST)
        check(has(doomed, id) || !has(promised, id));
    if (record->final_state && !has(final, id)) {
        add(final, id);
        seen.losses += record->final_state == PB_SANDBOX_STATE_LOST;
        seen.expiries += record->final_state == PB_SANDBOX_STATE_EXPIRED;
    }
    if (history.third_is_deleted && g_str_equal(record->placement->tenant, "third"))
        add(released, id);
}

static void check_promise(void *id, void *unused, void *nothing)
{
    const PbRecord *record = g_hash_table_lookup(sim.records, id);

    if (has(released, id) || has(final, id))
        return;
    check(record && (is_held(record->sandbox) || is_in_store(record->sandbox) || has(doomed, id)));
}

static void check_promises(void)
{
    g_autoptr(GPtrArray) records = sim_records();

    for (unsigned i = 0; i < records->len; i++) {
        check_record(records->pdata[i]);
        check_among(records->pdata[i], records);
    }
    g_hash_table_foreach(history.promised, check_promise, NULL);
    seen.waits += core_stats(sim.core).waiting > 0;
}

static void check_all(void)
{
    hear_answers();
    check_promises();
}

static void heal(void)
{
    for (size_t i = 0; i < NODES; i++) {
        sim.nodes[i].failure = CODE_OK;
        if (!sim.nodes[i].link)
            sim_link(&sim.nodes[i]);
    }
    while (check_all(), sim_commit(1)) {
    }
    for (size_t i = 0; i < NODES; i++)
        set_cordon(&sim.nodes[i], false);
    for (int round = 0; round < 8; round++) {
        do {
            sim_run_nodes();
            check_all();
        } while (sim_commit(1));
        if (round < 7)
            sim_jump_ms(10000);
    }
}

static void use_all(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tenants); i++) {
        sim.key_id = history.keys[i];
        const PbListSandboxesResponse *list = sim_list(0, "")->reply;

        for (size_t j = 0; list && j < list->n_sandboxes; j++)
            ASK(ACQUIRE, AcquireRequest, list->sandboxes[j]->id, .create = true);
    }
}

/* Records, nodes and totals agree, every call is answered, and all free room can be had. */
static void check_nothing_leaked(void)
{
    g_autoptr(GPtrArray) records = sim_records();
    struct core_stats stats = core_stats(sim.core);
    unsigned living = 0, copies = 0, placed = 0, held = 0, memory_mib = 0, used_mib[NODES] = { 0 };

    check(history.open->len == 0 && stats.waiting == 0);
    for (unsigned i = 0; i < records->len; i++) {
        const PbSandboxRecord *record = records->pdata[i];
        const PbPlacement *copy = g_hash_table_lookup(node_of(record)->held, record->placement->id);
        const struct sim_guest *guest = guest_on(node_of(record), record->placement->id);
        const PbRest *rest = record->rest ?: &(PbRest)PB_INIT(Rest);

        check(!copy == (record->final_state || rest->away) && !rest->arriving);
        check(!copy ||
              (copy->epoch == record->placement->epoch && guest->sealed == !!rest->parked_us));
        check(!copy || guest->sealed || guest->state == PB_SANDBOX_STATE_RUNNING);
        check(!copy || copy->idle_timeout_seconds == record->placement->idle_timeout_seconds);
        living += !record->final_state;
        copies += copy != NULL;
        if (copy && !guest->sealed) {
            placed++;
            memory_mib += copy->settings->memory_mib;
            used_mib[node_of(record) - sim.nodes] += copy->settings->memory_mib;
        }
    }
    for (size_t i = 0; i < NODES; i++) {
        held += g_hash_table_size(sim.nodes[i].held);
        seen.fences += g_hash_table_size(sim.nodes[i].fenced);
    }
    check(held == copies && stats.sandboxes == placed && stats.used_memory_mib == memory_mib);

    const PbListTenantsResponse *list = OPERATE(LIST_TENANTS, ListTenantsRequest)->reply;
    for (size_t i = 0; i < list->n_tenants; i++)
        living -= list->tenants[i]->holdings->sandboxes;
    check(living == 0);
    sim.key_id = sim_add_tenant("unlimited");
    for (size_t i = 0; i < NODES; i++)
        for (; used_mib[i] < ROOM * 512; used_mib[i] += 512)
            check(sim_create("", NULL)->error == NULL);
    check(error_code(sim_create("", NULL)->error) == CODE_RESOURCE_EXHAUSTED);
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void run_schedule(uint32_t seed)
{
    g_autoptr(GHashTable) promised = new_set(), released = new_set(), destroyed = new_set(),
                          doomed = new_set(), final = new_set();
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) open = g_ptr_array_new();

    sim_begin(seed);
    history = (struct history){ seed,      { "alice", "oscar", sim_add_tenant("third") },
                                promised,  released,
                                destroyed, doomed,
                                final,     uses,
                                open };
    for (size_t i = 0; i < G_N_ELEMENTS(tenants); i++)
        sim_set_quotas(tenants[i], QUOTA_SANDBOXES, QUOTA_MEMORY_MIB);
    for (int i = 0; i < NODES; i++)
        sim_add_node(ROOM);
    reply_of(OPERATE(UPDATE_CLUSTER, ClusterSettings, 1 + roll(2), LOST_SECONDS));
    sim_pass_ms(1000);
    for (int i = 0; i < STEPS; i++) {
        take_a_step();
        check_all();
    }
    heal();
    use_all();
    heal();
    check_nothing_leaked();
    seen.moves += core_stats(sim.core).moved;
    seen.promises += g_hash_table_size(promised);
    seen.destroys += g_hash_table_size(destroyed);
    sim_end();
}

static void no_schedule_of_faults_breaks_a_promise(void **state)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        run_schedule(seed);
    print_message("%u promises, %u destroys, %u losses, %u expiries, %u fences, %u retries\n",
                  seen.promises, seen.destroys, seen.losses, seen.expiries, seen.fences,
                  seen.retries);
    assert_true(MIN(MIN(seen.promises, seen.destroys), MIN(seen.losses, seen.expiries)) > SEEDS);
    print_message("%u pauses, %u moves, %u setbacks\n", seen.pauses, seen.moves, seen.setbacks);
    assert_true(MIN(seen.pauses, MIN(seen.moves, seen.setbacks)) > SEEDS / 200);
    assert_true(MIN(seen.fences, MIN(seen.retries, seen.waits)) > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_schedule_of_faults_breaks_a_promise),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
