#include "scheduler/core/nodes/fit.h"

#include "common/base/machine_kind.h"
#include "common/base/marks.h"
#include "common/base/text.h"
#include "scheduler/core/reply.h"

const char *digest_on(const struct node *node, const char *template)
{
    const PbRegisterRequest *facts = node->record->facts;

    for (size_t i = 0; i < facts->n_templates; i++)
        if (g_str_equal(facts->templates[i]->name, template))
            return facts->templates[i]->digest;
    return NULL;
}

static struct size largest_on(const struct node *node)
{
    const PbCapacity *has = node->record->facts->capacity;

    return (struct size){ MIN(has->max_cpu_millis, has->cpu_millis),
                          MIN(has->max_memory_mib, has->memory_mib), has->max_disk_mib };
}

static enum fit fit_when_empty(const struct node *node, const struct wish *wish)
{
    if (!node->record->facts || node->record->removed)
        return FIT_NO_NODE;
    struct size largest = largest_on(node);

    if (!g_str_equal(node->record->dedicated_to, wish->dedication))
        return FIT_ANOTHER_TENANTS;
    if (!*wish->digest && !digest_on(node, wish->template))
        return FIT_NO_TEMPLATE;
    if (map_lacks(*node->labels, wish->labels))
        return FIT_NO_LABELS;
    if (wish->size.cpu_millis > largest.cpu_millis)
        return FIT_TOO_MANY_CPUS;
    if (wish->size.memory_mib > largest.memory_mib)
        return FIT_TOO_MUCH_MEMORY;
    if (wish->size.disk_mib > largest.disk_mib)
        return FIT_TOO_MUCH_DISK;
    if (!machine_can_load(node->record->facts->machine, wish->machine, NULL))
        return FIT_OTHER_MACHINE;
    if (node->record->cordoned && !wish->despite_cordon)
        return FIT_CORDONED;
    return node->counted == PB_NODE_STATE_READY ? FIT_YES : FIT_UNLINKED;
}

enum fit fit_on(const core *c, const struct node *node, const struct wish *wish)
{
    enum fit fit = fit_when_empty(node, wish);

    if (fit != FIT_YES)
        return fit;
    if (node->used.sandboxes >= node->capacity.sandboxes)
        return FIT_SLOTS_TAKEN;
    if (node->used.cpu_millis + wish->size.cpu_millis > node->capacity.cpu_millis)
        return FIT_CPUS_TAKEN;
    if (node->used.memory_mib + wish->size.memory_mib > node->capacity.memory_mib)
        return FIT_MEMORY_TAKEN;
    return node == c->placement.promised ? FIT_PROMISED : FIT_YES;
}

static char *list_templates(const core *c, const struct wish *wish)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned count;

    for (unsigned i = 0; i < c->node_list->len; i++) {
        const struct node *node = c->node_list->pdata[i];
        const PbRegisterRequest *facts = node->record->facts;

        for (size_t j = 0; fit_on(c, node, wish) == FIT_NO_TEMPLATE && j < facts->n_templates; j++)
            g_hash_table_add(names, facts->templates[j]->name);
    }
    g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(names, &count);
    qsort(sorted, count, sizeof *sorted, compare_names);
    return count ? g_strjoinv(", ", sorted) : g_strdup("none");
}

static bool fail_no_template(const core *c, const struct wish *wish, GError **err)
{
    g_autofree char *templates = list_templates(c, wish);

    return fail(err, CODE_NOT_FOUND, "there is no template \"%s\"; the templates are: %s",
                wish->template, templates);
}

static bool fail_no_labels(const struct wish *wish, GError **err)
{
    g_autoptr(GString) text = g_string_new("");

    for (size_t i = 0; i < wish->labels.count; i++)
        g_string_append_printf(text, "%s%s=%s", i ? ", " : "", wish->labels.entries[i]->key,
                               wish->labels.entries[i]->value);
    return fail(err, CODE_FAILED_PRECONDITION,
                "no node that this tenant may use has the template %s and the label%s %s; ask for "
                "other node labels, or ask an operator to label a node",
                wish->template, wish->labels.count > 1 ? "s" : "", text->str);
}

/* The most that the nodes which come that near could give. */
static struct size largest_of(const core *c, const struct wish *wish, enum fit nearest)
{
    struct size most = { 0 };

    for (unsigned i = 0; i < c->node_list->len; i++) {
        if (fit_on(c, c->node_list->pdata[i], wish) != nearest)
            continue;
        struct size largest = largest_on(c->node_list->pdata[i]);
        most = (struct size){ MAX(most.cpu_millis, largest.cpu_millis),
                              MAX(most.memory_mib, largest.memory_mib),
                              MAX(most.disk_mib, largest.disk_mib) };
    }
    return most;
}

static bool fail_too_large(GError **err, const char *what, double asked, double most,
                           const char *unit)
{
    return fail(err, CODE_INVALID_ARGUMENT,
                "%s: %.10g%s is more than any node can give a sandbox" LARGEST_POSSIBLE "%.10g%s",
                what, asked, unit, most, unit);
}

static bool fail_full(const struct wish *wish, double asked, const char *what, GError **err)
{
    return fail(err, CODE_RESOURCE_EXHAUSTED,
                "the cluster is full: no node%s%s has %.10g %s free; destroy sandboxes that you no "
                "longer need, wait for room with --wait, or add a node",
                *wish->dedication ? " dedicated to this tenant" : "",
                wish->labels.count ? " with those labels" : "", asked, what);
}

static bool fail_other_machine(const core *c, const struct wish *wish, GError **err)
{
    struct node **node = (struct node **)c->node_list->pdata;

    while (fit_on(c, *node, wish) != FIT_OTHER_MACHINE)
        node++;
    machine_can_load((*node)->record->facts->machine, wish->machine, err);
    return fail_within(err, "no node can load it: ");
}

bool fit_explain(const core *c, const struct wish *wish, enum fit nearest, GError **err)
{
    struct size asked = wish->size;

    switch (nearest) {
    case FIT_ANOTHER_TENANTS:
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "every node is dedicated to another tenant; ask an operator to add a node or "
                    "to share one");
    case FIT_NO_TEMPLATE:
        return fail_no_template(c, wish, err);
    case FIT_NO_LABELS:
        return fail_no_labels(wish, err);
    case FIT_TOO_MANY_CPUS:
        return fail_too_large(err, "cpus", asked.cpu_millis / 1000.0,
                              largest_of(c, wish, nearest).cpu_millis / 1000.0, "");
    case FIT_TOO_MUCH_MEMORY:
        return fail_too_large(err, "memory", asked.memory_mib,
                              largest_of(c, wish, nearest).memory_mib, " MiB");
    case FIT_TOO_MUCH_DISK:
        return fail_too_large(err, "disk", asked.disk_mib, largest_of(c, wish, nearest).disk_mib,
                              " MiB");
    case FIT_OTHER_MACHINE:
        return fail_other_machine(c, wish, err);
    case FIT_CORDONED:
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "every node that could hold this sandbox is cordoned; wait with --wait, or ask "
                    "an operator to uncordon one");
    case FIT_SLOTS_TAKEN:
        return fail_full(wish, 1, "sandbox slot", err);
    case FIT_CPUS_TAKEN:
        return fail_full(wish, asked.cpu_millis / 1000.0, "CPU", err);
    case FIT_MEMORY_TAKEN:
        return fail_full(wish, asked.memory_mib, "MiB of memory", err);
    case FIT_PROMISED:
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the cluster is full: the room that is left is being saved for a create that "
                    "is waiting; wait for room with --wait, or add a node");
    default:
        return fail(err, CODE_UNAVAILABLE,
                    "no node that could hold this sandbox is connected; try again, and if this "
                    "lasts, check that paddock-node is running");
    }
}
