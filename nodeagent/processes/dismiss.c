#include "nodeagent/processes/dismiss.h"

#include "nodeagent/cluster/link.h"
#include "nodeagent/sandboxes/handlers.h"

#define RETRY_MS 2000
#define PATIENCE_MS 30000

static GPtrArray *awaited_tags(const sandbox *principal)
{
    const PbSandboxNetwork *network = principal->network;
    GPtrArray *tags = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; network && i < network->egress->n_companions; i++) {
        char *tag = network->egress->companions[i]->until_tag;

        if (*tag && !words_contain((char **)tags->pdata, tags->len, tag))
            g_ptr_array_add(tags, g_strdup(tag));
    }
    return tags;
}

static bool is_done(const PbListProcessesResponse *list, const char *tag)
{
    bool seen = false;

    for (size_t i = 0; i < list->n_processes; i++) {
        if (!g_str_equal(list->processes[i]->tag, tag))
            continue;
        if (!list->processes[i]->ended_at)
            return false;
        seen = true;
    }
    return seen;
}

static bool dismiss_those_due(sandbox *principal)
{
    g_auto(fiber_scope) limit = fiber_limit(PATIENCE_MS);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) tags = awaited_tags(principal);
    PbListProcessesRequest all = PB_INIT(ListProcessesRequest);
    PbDismissal dismissal = PB_INIT(Dismissal);

    all.all = true;
    g_autoptr(PbListProcessesResponse) list = serve_list_processes(principal, &all, &error);
    dismissal.sandbox = principal->placement->id;
    for (unsigned i = 0; !error && i < tags->len; i++)
        if (is_done(list, dismissal.tag = tags->pdata[i]))
            pb_free(scheduler_ask(METHOD_DISMISS_COMPANIONS, &dismissal, &error));
    return !error;
}

static void review(void *arg)
{
    g_autoptr(sandbox) principal = arg;

    for (unsigned served = 0; served != principal->reviews && !principal->ended;) {
        unsigned asked = principal->reviews;

        if (dismiss_those_due(principal))
            served = asked;
        else
            fiber_sleep(RETRY_MS, NULL);
    }
    principal->reviews = 0;
}

void companions_review(sandbox *principal)
{
    g_autoptr(GPtrArray) tags = principal ? awaited_tags(principal) : NULL;

    if (tags && tags->len && !principal->reviews++)
        fiber_go(review, sandbox_ref(principal));
}
