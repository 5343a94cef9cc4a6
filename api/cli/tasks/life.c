#include "api/cli/tasks/life.h"

#include "api/calls/replies.h"
#include "api/cli/processes/processes.h"
#include "api/cli/processes/terminal.h"
#include "api/cli/tasks/fetch.h"
#include "api/cli/tasks/report.h"
#include "api/cli/views/describe.h"
#include "common/base/fd.h"

/* On any other, its sandbox would seem to be gone. */
static client *client_of(const task *self, GError **err)
{
    client *api = client_shared(err);

    if (!api || g_strcmp0(client_cluster(api), self->cluster) == 0)
        return api;
    fail(err, CODE_FAILED_PRECONDITION, "task %s is on %s; choose that one, as with --cluster",
         self->name, self->cluster);
    return NULL;
}

static bool look_at_agent(client *api, task *self, enum task_state *state, GError **err)
{
    PbListProcessesRequest request = PB_INIT(ListProcessesRequest);

    request.sandbox = (char *)self->sandbox_id;
    g_autoptr(PbListProcessesResponse) list =
        client_call_paced(api, METHOD_LIST_PROCESSES, &request, err);
    if (!list)
        return false;
    /* Its id is unrecorded if the client died as it started, and new after a node's loss. */
    const PbProcess *agent = process_tagged(list, AGENT_TAG);
    if (agent)
        self->process = cell("%s", agent->id);
    if (agent && agent->ended_at) {
        self->reason = describe_word(PB_TYPE(EndReason), agent->reason);
        self->exit_code = cell("%d", agent->exit_code);
    }
    *state = agent && !agent->ended_at ? TASK_RUNNING : self->process ? TASK_ENDED : TASK_STARTING;
    return true;
}

bool task_look(task *self, enum task_state *state, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    g_autoptr(GError) error = NULL;

    *state = self->sandbox ? TASK_UNKNOWN : TASK_DONE;
    if (!self->sandbox)
        return true;
    client *api = client_of(self, err);
    if (!api)
        return false;
    request.sandbox = (char *)self->sandbox;
    g_autoptr(PbSandbox) sandbox = client_call_paced(api, METHOD_GET_SANDBOX, &request, &error);
    if (!sandbox && error_code(error) != CODE_NOT_FOUND)
        return fail_with(err, error);
    if (!sandbox || sandbox_is_over(sandbox)) {
        *state = TASK_LOST;
        return true;
    }
    self->sandbox_id = cell("%s", sandbox->id);
    if (sandbox->state != PB_SANDBOX_STATE_STARTING)
        return look_at_agent(api, self, state, err);
    *state = TASK_STARTING;
    return true;
}

bool task_release(task *self, GError **err)
{
    if (!self->sandbox)
        return true;
    client *api = client_of(self, err);
    if (!api || !client_destroy_sandbox(api, self->sandbox, err))
        return false;
    self->cluster = self->sandbox = self->process = NULL;
    return task_save(self, err);
}

bool task_collect(task *self, enum task_state *state, GError **err)
{
    const char *left = NULL;

    if (!task_look(self, state, err))
        return false;
    if (*state == TASK_DONE || *state == TASK_LOST)
        return true;
    if (*state != TASK_STARTING && !task_fetch(client_shared(NULL), self, FETCH_ALL, &left, err))
        return false;
    if (*state == TASK_RUNNING)
        return true;
    if (left) {
        say("task %s has work that its branch lacks: %s. Look with `paddock shell --name %s` and "
            "fetch again, or drop it with `paddock task delete %s --keep-branch`",
            self->name, left, self->sandbox, self->name);
        return task_save(self, err);
    }
    *state = TASK_DONE;
    return task_release(self, err);
}

/* With --json, stdout is for the result alone. */
static PbProcess *watch(const task *running, bool again, bool json, GError **err)
{
    scoped_fd int result = json ? dup(STDOUT_FILENO) : -1;

    if (json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    PbProcess *agent = terminal_attach(client_shared(NULL), (char *)running->process, again, err);
    if (json)
        dup2(result, STDOUT_FILENO);
    return agent;
}

bool task_follow(struct invocation *call, const task *running, bool again, GError **err)
{
    g_autoptr(PbProcess) agent = watch(running, again, call->json, err);
    enum task_state state = TASK_RUNNING;

    if (!agent)
        return fail_within(err, "task %s is kept, for `paddock task attach %s`: ", running->name,
                           running->name);
    if (!agent->ended_at) {
        say("detached; go back with `paddock task attach %s`", running->name);
        return !call->json || report_task(true, running, state, err);
    }
    say_how_it_ended(agent);
    call->status = agent->exit_code;
    g_autoptr(task) self = task_lock(running->repo, running->name, err);
    if (!self)
        return false;
    if (!self->recorded)
        return fail(err, CODE_ABORTED, "task %s was deleted", self->name);
    if (!task_collect(self, &state, err))
        return false;
    say_task(self, state);
    return !call->json || report_task(true, self, state, err);
}
