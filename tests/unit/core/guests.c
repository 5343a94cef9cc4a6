#include "tests/unit/core/guests.h"

#include "common/base/machine_kind.h"
#include "common/base/marks.h"

struct sim_guest *guest_on(const struct sim_node *node, const char *id)
{
    return g_hash_table_contains(node->held, id) ? g_hash_table_lookup(node->guests, id) : NULL;
}

static struct sim_guest *placed(const struct sim_node *node, const char *id, uint64_t epoch,
                                GError **err)
{
    const PbPlacement *placement = g_hash_table_lookup(node->held, id);

    if (placement && placement->epoch == epoch)
        return guest_on(node, id);
    fail(err, CODE_NOT_FOUND, "%s is not here", id);
    return NULL;
}

void guest_place(struct sim_node *node, const PbPlacement *placement)
{
    const struct sim_guest *old = guest_on(node, placement->id);
    struct sim_guest guest = { PB_SANDBOX_STATE_RUNNING };

    if (old && placement->saved && !old->sealed)
        g_hash_table_add(node->fenced, g_strdup(placement->id));
    if (placement->saved) {
        assert_true(placement->saved->disk_only ||
                    machine_can_load(&node->machine, placement->saved->state->machine, NULL));
        assert_non_null(placement->saved->keys);
        guest.work = g_ascii_strtoull(placement->saved->state->digest, NULL, 10);
    }
    g_hash_table_insert(node->guests, g_strdup(placement->id), g_memdup2(&guest, sizeof guest));
}

static void set_state(struct sim_node *node, const char *id, PbSandboxState state)
{
    struct sim_guest *guest = guest_on(node, id);

    if (guest->state == state)
        return;
    guest->state = state;
    if (node->link)
        sim_report(node, g_hash_table_lookup(node->held, id), state, false);
}

static void answer_with(action *what, const void *reply)
{
    g_bytes_unref(what->body);
    what->body = pb_pack(reply);
}

void guest_save(struct sim_node *node, action *what)
{
    g_autoptr(PbSaveRequest) request = pb_unpack(PB_TYPE(SaveRequest), what->body, NULL);
    struct sim_guest *guest = placed(node, request->id, request->epoch, &what->error);

    if (!guest)
        return;
    if (request->unless_running && guest->state == PB_SANDBOX_STATE_RUNNING) {
        fail(&what->error, CODE_ABORTED, "it is in use again");
        return;
    }
    const PbPlacement *placement = g_hash_table_lookup(node->held, request->id);
    g_autofree char *digest = g_strdup_printf("%u of %s", guest->work, request->id);
    bool has_memory = !request->disk_only && guest->state != PB_SANDBOX_STATE_STOPPED;

    answer_with(what, MESSAGE(SavedState, digest, sim_wall_us(), 1 << 20, 1 << 20,
                              has_memory ? &node->machine : NULL, placement->template_digest));
    guest->sealed |= request->seal;
    if (request->seal && has_memory)
        set_state(node, request->id, PB_SANDBOX_STATE_PAUSED);
}

void guest_wake(struct sim_node *node, action *what)
{
    g_autoptr(PbWakeRequest) request = pb_unpack(PB_TYPE(WakeRequest), what->body, NULL);

    if (placed(node, request->id, request->epoch, &what->error) &&
        !guest_use(node, request->id, request->epoch))
        fail(&what->error, CODE_UNAVAILABLE, ASLEEP "is sealed");
}

void guest_idle(struct sim_node *node, const char *id)
{
    if (guest_on(node, id)->state == PB_SANDBOX_STATE_RUNNING)
        set_state(node, id, PB_SANDBOX_STATE_PAUSED);
}

static bool has_room(const struct sim_node *node, const PbPlacement *for_one)
{
    uint64_t memory_mib = for_one->settings->memory_mib;
    GHashTableIter each;

    g_hash_table_iter_init(&each, node->held);
    for (PbPlacement *other; g_hash_table_iter_next(&each, NULL, (void **)&other);)
        if (guest_on(node, other->id)->state == PB_SANDBOX_STATE_RUNNING)
            memory_mib += other->settings->memory_mib;
    return memory_mib <= node->capacity.memory_mib;
}

struct sim_guest *guest_use(struct sim_node *node, const char *id, uint64_t epoch)
{
    struct sim_guest *guest = placed(node, id, epoch, NULL);

    if (!guest || guest->sealed ||
        (guest->state != PB_SANDBOX_STATE_RUNNING &&
         !has_room(node, g_hash_table_lookup(node->held, id))))
        return NULL;
    set_state(node, id, PB_SANDBOX_STATE_RUNNING);
    return guest;
}
