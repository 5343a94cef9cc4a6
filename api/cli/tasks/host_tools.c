#include "api/cli/tasks/host_tools.h"

#include "api/cli/checkouts/branch.h"
#include "api/cli/tasks/fetch.h"
#include "api/cli/tasks/life.h"

void task_note_tools(task *self)
{
    const struct tool_words *given = tool_words_given();
    g_autofree char *names = given->names ? g_strjoinv(" ", given->names) : NULL;
    g_autofree char *rules = given->rules ? g_canonicalize_filename(given->rules, NULL) : NULL;

    self->tools = names ? cell("%s", names) : NULL;
    self->tool_rules = rules ? cell("%s", rules) : NULL;
}

/* So that `git push` sends what the agent has committed, and only that. */
static bool fetch_commits(void *arg, GError **err)
{
    const task *attached = arg;
    g_autoptr(task) self = task_open(attached->repo, attached->name, err);
    const char *left = NULL;
    struct branch branch;

    if (!self)
        return false;
    if (g_strcmp0(self->sandbox, attached->sandbox) != 0)
        return fail(err, CODE_ABORTED, "task %s has ended", self->name);
    self->sandbox_id = attached->sandbox_id;
    return task_fetch(client_shared(NULL), self, FETCH_COMMITS, &left, err) &&
           branch_find(self->repo, self->branch, &branch, err) &&
           (g_strcmp0(branch.commit, self->tip) == 0 ||
            fail(err, CODE_FAILED_PRECONDITION,
                 "the user has changed %s on their machine, so only they can publish it",
                 self->branch));
}

tool_offer *task_offer_tools(client *api, task *self, const project *settings, GError **err)
{
    g_auto(GStrv) names = self->tools ? g_strsplit(self->tools, " ", -1) : NULL;
    struct tool_words words = *tool_words_given();

    if (tool_words_are_empty(&words))
        words = (struct tool_words){ names, (char *)self->tool_rules };
    if (tool_words_are_empty(&words) && settings)
        words = settings->tools;
    return tools_offer(api, self->sandbox_id, &words,
                       &(struct tool_place){ self->repo->top, self->branch, fetch_commits, self },
                       err);
}
