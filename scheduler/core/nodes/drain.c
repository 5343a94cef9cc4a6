#include "scheduler/core/nodes/drain.h"

#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/rest.h"

#define MOVES_AT_ONCE 4
/* A move that fails interrupts its sandbox, so it is tried again only if asked, and not soon. */
#define RETRY_MS 60000

struct drain {
    unsigned moving;
    bool due;             /* it is in core.moves.drains */
    GHashTable *problems; /* by sandbox id */
};

struct problem {
    int64_t retry_ms;
    char text[];
};

void drain_free(struct drain *self)
{
    if (self)
        g_hash_table_unref(self->problems);
    g_free(self);
}

static void note_problem(struct drain *self, const struct sandbox *sandbox, const char *text,
                         int64_t retry_ms)
{
    struct problem *problem = g_malloc(sizeof *problem + strlen(text) + 1);

    problem->retry_ms = retry_ms;
    g_stpcpy(problem->text, text);
    g_hash_table_insert(self->problems, g_strdup(sandbox->id), problem);
}

const char *drain_problem(const struct node *node, const struct sandbox *sandbox)
{
    const struct problem *problem =
        node->drain ? g_hash_table_lookup(node->drain->problems, sandbox->id) : NULL;

    if (sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL)
        return "it ends with its command";
    return problem ? problem->text : NULL;
}

unsigned drain_moving(const struct node *node)
{
    return node->drain ? node->drain->moving : 0;
}

static void look_again(core *c, struct node *node)
{
    if (!node->drain->due)
        g_queue_push_tail(&c->moves.drains, node);
    node->drain->due = true;
}

static void advance(core *c, struct node *node)
{
    struct drain *self = node->drain;

    for (const GList *next = node->sandboxes.head;
         next && node->record->cordoned && self->moving < MOVES_AT_ONCE;) {
        struct sandbox *sandbox = next->data;
        g_autoptr(GError) error = NULL;

        next = next->next;
        if (sandbox->let_go || drain_problem(node, sandbox))
            continue;
        if (sandbox->change || sandbox->move || sandbox->state == PB_SANDBOX_STATE_STARTING)
            look_again(c, node);
        else if (sandbox_is_parked(sandbox))
            rest_release(c, sandbox);
        else if (move_off(c, sandbox, &error))
            self->moving += sandbox->move != NULL;
        else
            note_problem(self, sandbox, error->message, 0);
    }
}

static gboolean is_stale(void *id, void *problem, void *c)
{
    return ((const struct problem *)problem)->retry_ms <= ((const core *)c)->now_ms;
}

void drain_begin(core *c, struct node *node)
{
    if (!node->drain) {
        node->drain = g_new0(struct drain, 1);
        node->drain->problems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    }
    g_hash_table_foreach_remove(node->drain->problems, is_stale, c);
    advance(c, node);
}

void drain_note(core *c, struct node *node, const struct sandbox *sandbox, const GError *failure)
{
    struct drain *self = node->drain;

    self->moving--;
    if (failure)
        note_problem(self, sandbox, failure->message, c->now_ms + RETRY_MS);
    look_again(c, node);
}

void drains_tick(core *c)
{
    for (unsigned left = c->moves.drains.length; left; left--) {
        struct node *node = g_queue_pop_head(&c->moves.drains);

        node->drain->due = false;
        advance(c, node);
    }
}
