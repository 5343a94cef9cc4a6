#include "api/cli/top/survey.h"

#include "api/calls/replies.h"
#include "api/cli/tasks/life.h"
#include "api/cli/views/listing.h"
#include "common/json/json.h"

#define FIGURES_MAX 1000
/* Each costs a call. */
#define AGENTS_MAX 50
#define AGENT_WAIT_MS 2000

static void task_sight_free(void *arg)
{
    struct task_sight *self = arg;

    pb_free(self->agent);
    g_free(self);
}

void survey_free(survey *self)
{
    if (!self)
        return;
    pb_free(self->key);
    pb_free(self->metrics);
    g_clear_pointer(&self->tasks, g_ptr_array_unref);
    g_clear_pointer(&self->nodes, g_ptr_array_unref);
    g_clear_pointer(&self->sandboxes, g_ptr_array_unref);
    g_free(self);
}

static PbProcess *ask_for_agent(client *api, const PbSandbox *sandbox)
{
    g_auto(fiber_scope) limit = fiber_limit(AGENT_WAIT_MS);
    PbListProcessesRequest request = PB_INIT(ListProcessesRequest);

    request.sandbox = sandbox->id;
    g_autoptr(PbListProcessesResponse) list =
        client_call_paced(api, METHOD_LIST_PROCESSES, &request, NULL);
    const PbProcess *agent = process_tagged(list, AGENT_TAG);

    return agent ? pb_copy(agent) : NULL;
}

static void find_tasks(survey *self, client *api)
{
    self->tasks = g_ptr_array_new_with_free_func(task_sight_free);
    for (unsigned i = self->sandboxes->len, asked = 0; i > 0; i--) {
        const PbSandbox *sandbox = self->sandboxes->pdata[i - 1];
        struct task_sight found = { label_of(sandbox, TASK_LABEL), sandbox };

        if (!found.name)
            continue;
        if (sandbox->state == PB_SANDBOX_STATE_RUNNING && asked++ < AGENTS_MAX)
            found.agent = ask_for_agent(api, sandbox);
        g_ptr_array_add(self->tasks, g_memdup2(&found, sizeof found));
    }
}

survey *survey_take(client *api, PbMetricsOrder order, GError **err)
{
    g_autoptr(survey) self = g_new0(survey, 1);
    PbListMetricsRequest busiest = PB_INIT(ListMetricsRequest);

    busiest.order = order;
    busiest.limit = FIGURES_MAX;
    self->key =
        client_call_paced(api, METHOD_WHO_AM_I, &(PbWhoAmIRequest)PB_INIT(WhoAmIRequest), err);
    if (!self->key)
        return NULL;
    if (self->key->role == PB_ROLE_OPERATOR &&
        !(self->nodes = list_all_of(api, METHOD_LIST_NODES, err)))
        return NULL;
    self->sandboxes = list_all_of(api, METHOD_LIST_SANDBOXES, err);
    if (!self->sandboxes)
        return NULL;
    self->metrics = client_call_paced(api, METHOD_LIST_METRICS, &busiest, err);
    if (!self->metrics)
        return NULL;
    find_tasks(self, api);
    return g_steal_pointer(&self);
}

static json_t *array_of(const GPtrArray *messages)
{
    json_t *array = json_array();

    for (unsigned i = 0; messages && i < messages->len; i++)
        json_array_append_new(array, pb_to_json(messages->pdata[i], JSON_PLAIN));
    return array;
}

json_t *survey_to_json(const survey *self)
{
    json_t *tasks = json_array();

    for (unsigned i = 0; i < self->tasks->len; i++) {
        const struct task_sight *one = self->tasks->pdata[i];

        json_array_append_new(
            tasks, json_pack("{ss ss so?}", "name", one->name, "sandbox", one->sandbox->id, "agent",
                             one->agent ? pb_to_json(one->agent, JSON_PLAIN) : NULL));
    }
    return json_pack("{so so so so}", "nodes", array_of(self->nodes), "sandboxes",
                     array_of(self->sandboxes), "metrics", pb_to_json(self->metrics, JSON_PLAIN),
                     "tasks", tasks);
}
