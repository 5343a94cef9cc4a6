/* mcp: the Model Context Protocol on stdio. */
#include "api/cli/files/sync.h"
#include "api/cli/harness/desk.h"
#include "api/cli/options/sandbox.h"
#include "api/harness/mcp/protocol.h"

/* Past this many, the input waits. */
#define OPEN_MAX 64

struct job {
    struct mcp_link link;
    json_t *message;
    fiber *fiber;
    GList in_list;
};

static struct {
    GQueue open;
    struct waitq ended;
} jobs;

static bool pulse(struct mcp_link *link, const char *call, const json_t *progress)
{
    return !progress || desk_write(progress, NULL);
}

static void answer(void *arg)
{
    g_autofree struct job *self = arg;
    g_autoptr(json_t) message = self->message;
    g_autoptr(json_t) reply = mcp_answer(&self->link, message);

    /* If nobody reads it, the input is about to end too. */
    if (reply)
        desk_write(reply, NULL);
    g_queue_unlink(&jobs.open, &self->in_list);
    waitq_wake(&jobs.ended);
}

static bool serve(stall *where, json_t *request, const GError *problem, bool *last, GError **err)
{
    if (!request) {
        g_autoptr(json_t) refusal = mcp_refusal(problem);

        return desk_write(refusal, err);
    }
    while (jobs.open.length >= OPEN_MAX)
        if (!waitq_wait(&jobs.ended, err))
            return false;
    struct job *job = g_new(struct job, 1);
    *job = (struct job){ { where, "", pulse }, json_incref(request), .in_list.data = job };
    job->fiber = fiber_go(answer, job);
    g_queue_push_tail_link(&jobs.open, &job->in_list);
    return true;
}

static void drain(void)
{
    while (jobs.open.length && waitq_wait(&jobs.ended, NULL))
        ;
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);
    for (const GList *link = jobs.open.head; link; link = link->next)
        fiber_cancel(((struct job *)link->data)->fiber);
    while (jobs.open.length)
        waitq_wait(&jobs.ended, NULL);
}

static bool run(struct invocation *call, GError **err)
{
    return desk_run(&(struct desk){ "mcp-", .serve = serve, .drain = drain }, call, err);
}

const struct command mcp_command = {
    .name = "mcp",
    .summary = "Give a model one sandbox, as an MCP server on stdin and stdout",
    .usage = "[--name NAME] [OPTIONS]",
    .example = "paddock mcp --template data --allow pypi --workspace .",
    .options = { name_options, workspace_options, settings_options, network_options,
                 profile_options, environment_options, timer_options, label_options, wait_options },
    .run = run,
};
