/* `ensure`: lines that run once in a sandbox's life, however many ask at the same time. */
#include "nodeagent/processes/chore.h"
#include "nodeagent/runs/steps.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/visit.h"

#define MARK_MS 120000

/* A sandbox's id and a line's digest, for each line that somebody is seeing to. */
static GHashTable *underway;
static struct waitq finished;

static bool ask_about(sandbox *target, enum method_id method, char *digest, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(MARK_MS);
    g_autoptr(GError) error = NULL;
    PbMark mark = PB_INIT(Mark);

    mark.digest = digest;
    return guest_ask(target, method, &mark, &error) ||
           visit_explain(target, error, "while it was prepared for the command", err);
}

static bool run_unless_marked(struct run *run, char *line, char *digest, GError **err)
{
    g_autofree char *what =
        g_strdup_printf("ensure: `%.*s`", (int)MIN(strcspn(line, "\n"), 200), line);
    g_autofree char *shown = g_utf8_make_valid(what, -1);
    g_autoptr(GError) absent = NULL;
    PbRunRequest command = PB_INIT(RunRequest);

    if (ask_about(run->target, METHOD_FIND_MARK, digest, &absent))
        return true;
    if (error_code(absent) != CODE_NOT_FOUND)
        return fail_with(err, absent);
    command.cmd = line;
    command.env = run->request->env;
    command.n_env = run->request->n_env;
    command.workdir = run->request->workdir;
    command.user = run->request->user;
    command.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    command.timeout_seconds = run->request->timeout_seconds;
    if (!chore_run(run->target, &command, shown, err))
        return false;
    /* It has run, so it must be marked even if its caller has gone. */
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    return ask_about(run->target, METHOD_LEAVE_MARK, digest, err);
}

static bool ensure(struct run *run, char *line, GError **err)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line, -1);
    g_autofree char *key = g_strconcat(run->target->placement->id, digest, NULL);

    if (!underway)
        underway = g_hash_table_new(g_str_hash, g_str_equal);
    while (g_hash_table_contains(underway, key))
        if (!waitq_wait(&finished, err))
            return false;
    g_hash_table_add(underway, key);
    bool ok = run_unless_marked(run, line, digest, err);
    g_hash_table_remove(underway, key);
    waitq_wake(&finished);
    return ok;
}

bool run_ensure(struct run *run, GError **err)
{
    for (size_t i = 0; i < run->request->n_ensure; i++)
        if (!ensure(run, run->request->ensure[i], err))
            return false;
    return true;
}
