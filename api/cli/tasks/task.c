/* The task group. */
#include "api/cli/checkouts/branch.h"
#include "api/cli/projects/trust.h"
#include "api/cli/tasks/host_tools.h"
#include "api/cli/tasks/report.h"
#include "common/base/fd.h"
#include "common/json/json.h"

extern const struct command task_diff_command, task_divergence_command, task_merge_command;

static gboolean keep_branch;

static const GOptionEntry delete_options[] = {
    OPTION_FLAG("keep-branch", &keep_branch, "Leave its branch as it is"),
    { 0 },
};

static bool list(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(GPtrArray) all = here ? tasks_read(here, err) : NULL;
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) array = json_array();

    if (!all)
        return false;
    table_add(rows, TASK_HEADING, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        g_autoptr(GError) error = NULL;
        task *each = all->pdata[i];
        enum task_state state;

        if (!task_look(each, &state, &error))
            say("%s: %s", each->name, error->message);
        if (!report_add(each, state, rows, array, err))
            return false;
    }
    if (call->json)
        print_json(json_incref(array));
    else
        table_show(rows, print_line);
    return true;
}

/* Gives the operand's task, locked, to the action. */
static bool with_task(struct invocation *call,
                      bool (*act)(struct invocation *call, task *self, GError **err), GError **err)
{
    const char *name = command_operand(call, "task", err);
    g_autoptr(repo) here = name ? repo_find(err) : NULL;
    g_autoptr(task) self = here ? task_open(here, name, err) : NULL;

    return self && act(call, self, err);
}

static bool attach_one(struct invocation *call, task *self, GError **err)
{
    enum task_state state;

    if (!task_look(self, &state, err))
        return false;
    if (state == TASK_LOST)
        return fail(err, CODE_NOT_FOUND, TASK_IS_LOST, self->name);
    if (state != TASK_RUNNING && state != TASK_ENDED)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "task %s is not running; go on with `paddock run --task %s`", self->name,
                    self->name);
    fd_close(&self->lock);
    if (state == TASK_ENDED)
        return task_follow(call, self, true, err);
    g_autoptr(project) settings = project_if_trusted(self->repo);
    g_autoptr(tool_offer) tools = task_offer_tools(client_shared(NULL), self, settings, err);
    return tools && task_follow(call, self, true, err);
}

static bool fetch_one(struct invocation *call, task *self, GError **err)
{
    enum task_state state;

    return task_collect(self, &state, err) &&
           (state != TASK_LOST || fail(err, CODE_NOT_FOUND, TASK_IS_LOST, self->name)) &&
           report_task(call->json, self, state, err);
}

static bool stop_one(struct invocation *call, task *self, GError **err)
{
    PbCancelProcessRequest request = PB_INIT(CancelProcessRequest);
    enum task_state state;

    if (!task_look(self, &state, err))
        return false;
    request.process = (char *)self->process;
    g_autoptr(PbProcess) ended =
        state == TASK_RUNNING
            ? client_call_paced(client_shared(NULL), METHOD_CANCEL_PROCESS, &request, err)
            : NULL;
    return (ended || state != TASK_RUNNING) && fetch_one(call, self, err);
}

static bool delete_one(struct invocation *call, task *self, GError **err)
{
    struct branch branch = { 0 };

    if (!keep_branch && !branch_find(self->repo, self->branch, &branch, err))
        return false;
    const char *last = branch.commit;
    if (branch.tree)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "%s is checked out in %s; switch to another branch there, or add --keep-branch",
                    branch.name, branch.tree);
    if (!task_release(self, err) ||
        (last && !branch_move(self->repo, &branch, NULL, "paddock: delete", err)) ||
        !task_forget(self, err))
        return false;
    if (last)
        say("deleted %s, which was at %s", self->branch, last);
    if (call->json)
        print_json(json_pack("{ss ss?}", "name", self->name, "commit", last));
    else
        print_line("%s", self->name);
    return true;
}

static bool attach(struct invocation *call, GError **err)
{
    return with_task(call, attach_one, err);
}

static bool fetch(struct invocation *call, GError **err)
{
    return with_task(call, fetch_one, err);
}

static bool stop(struct invocation *call, GError **err)
{
    return with_task(call, stop_one, err);
}

static bool discard(struct invocation *call, GError **err)
{
    return with_task(call, delete_one, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List this repository's tasks",
    .usage = "",
    .example = "paddock task list",
    .run = list,
};

static const struct command attach_command = {
    .name = "attach",
    .summary = "Go back to a task's terminal; Ctrl-] d leaves it running",
    .usage = "TASK [OPTIONS]",
    .example = "paddock task attach fix-auth",
    .options = { tool_options },
    .takes_operand = true,
    .operand_kind = "TASK",
    .run = attach,
};

static const struct command fetch_command = {
    .name = "fetch",
    .summary = "Bring a task's work to its branch, and free its sandbox if it has ended",
    .usage = "TASK",
    .example = "paddock task fetch fix-auth",
    .takes_operand = true,
    .operand_kind = "TASK",
    .run = fetch,
};

static const struct command stop_command = {
    .name = "stop",
    .summary = "End a task's agent, and fetch its work",
    .usage = "TASK",
    .example = "paddock task stop fix-auth",
    .takes_operand = true,
    .operand_kind = "TASK",
    .run = stop,
};

static const struct command delete_command = {
    .name = "delete",
    .summary = "Delete a task, with its sandbox and its branch",
    .usage = "TASK [--keep-branch]",
    .example = "paddock task delete fix-auth",
    .options = { delete_options },
    .takes_operand = true,
    .operand_kind = "TASK",
    .run = discard,
};

const struct command task_command = {
    .name = "task",
    .summary = "Follow, compare and merge what `paddock run --task` started",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock task list",
    .commands =
        COMMANDS(&list_command, &attach_command, &fetch_command, &task_diff_command,
                 &task_divergence_command, &task_merge_command, &stop_command, &delete_command),
};
