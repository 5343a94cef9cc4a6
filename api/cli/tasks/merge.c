/* task merge. The result is worked out among the objects, so a conflict touches nothing. */
#include "api/cli/checkouts/branch.h"
#include "api/cli/tasks/report.h"
#include "common/base/fd.h"
#include "common/json/json.h"

#define EXIT_CONFLICT 1

static char *into;

static const GOptionEntry options[] = {
    OPTION_TEXT("into", &into, "BRANCH", "The branch to merge into (the task's base)"),
    { 0 },
};

struct merge {
    const task *task;
    const char *tip;
    struct branch target;
    char **env; /* see disarm() */
};

static void add_setting(GStrvBuilder *env, unsigned *count, const char *key, const char *value)
{
    g_strv_builder_add_many(env, cell("GIT_CONFIG_KEY_%u", *count), key,
                            cell("GIT_CONFIG_VALUE_%u", *count), value, NULL);
    ++*count;
}

/*
 * By a file's name or a .gitattributes, a task can pick any filter or merge driver that the user
 * has set up, and feed it. These variables turn every one of them off.
 */
static char **disarm(const repo *here, const char *folder, GError **err)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    struct git_call call = {
        GIT_WORDS("config", "--name-only", "--get-regexp",
                  "^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver)$"),
        folder, .may_deny = true
    };
    g_autofree char *keys = git_run(here, &call, err);
    /* The user's own settings may come by the same variables. */
    unsigned count = g_ascii_strtoull(g_getenv("GIT_CONFIG_COUNT") ?: "0", NULL, 10);

    if (!keys)
        return NULL;
    for (char *rest = keys, *key; (key = git_next_line(&rest));)
        add_setting(env, &count, key, *key == 'm' ? "git merge-file %A %O %B" : "");
    g_strv_builder_add_many(env, "GIT_CONFIG_COUNT", cell("%u", count), NULL);
    return g_strv_builder_end(env);
}

static bool find_target(struct merge *self, GError **err)
{
    const repo *here = self->task->repo;
    struct branch current = { 0 };

    if (!into && !self->task->base && !branch_resolve(here, "HEAD", &current, err))
        return false;
    const char *name = into ?: self->task->base ?: current.name;
    if (name && !branch_find(here, name, &self->target, err))
        return false;
    return self->target.commit ||
           fail(err, CODE_NOT_FOUND, "there is no branch %s to merge into; name one with --into",
                name ?: "checked out");
}

static void report_conflicts(struct invocation *call, const struct merge *self, char *paths)
{
    g_autoptr(json_t) names = json_array();

    for (char *path; (path = git_next_line(&paths));) {
        g_autofree char *text = g_utf8_make_valid(path, -1);

        json_array_append_new(names, json_string(text));
        say_line("conflict: %s", text);
    }
    if (call->json)
        print_json(
            json_pack("{ss sb sO}", "name", self->task->name, "merged", false, "conflicts", names));
    say("%s conflicts with %s, so nothing was changed; run the task again to have its agent merge "
        "%s, or use `git merge %s`",
        self->task->branch, self->target.name, self->target.name, self->task->branch);
    call->status = EXIT_CONFLICT;
}

/* Leaves *commit NULL after a conflict. */
static bool combine(struct invocation *call, const struct merge *self, const char **commit,
                    GError **err)
{
    const repo *here = self->task->repo;
    struct git_call attempt = { GIT_WORDS("merge-tree", "--write-tree", "--name-only",
                                          "--no-messages", self->target.commit, self->tip),
                                self->target.tree, (const char **)self->env, .may_deny = true };
    g_autofree char *answer = git_run(here, &attempt, err);
    char *rest = answer, *tree = git_next_line(&rest);

    if (!answer)
        return false;
    if (attempt.denied) {
        report_conflicts(call, self, rest);
        return true;
    }
    g_autofree char *made =
        git_ask(here, err, "commit-tree", "-p", self->target.commit, "-p", self->tip, "-m",
                cell("Merge branch '%s'", self->task->branch), tree);
    *commit = made ? cell("%s", made) : NULL;
    return made != NULL;
}

/* git would otherwise replace an ignored file, such as .env, without a word. */
static bool advance(struct merge *self, const char *commit, GError **err)
{
    struct git_call call = { GIT_WORDS("merge", "--quiet", "--ff-only", "--no-overwrite-ignore",
                                       "--no-autostash", "--no-squash", commit),
                             self->target.tree, (const char **)self->env };

    return (self->target.tree
                ? git_do(self->task->repo, &call, err)
                : branch_move(self->task->repo, &self->target, commit, "paddock: merge", err)) ||
           fail_within(err, "nothing was merged: ");
}

static bool merge_tip(struct invocation *call, struct merge *self, GError **err)
{
    const repo *here = self->task->repo;
    const char *commit = NULL;
    bool has_it, is_behind;

    if (!git_is_ancestor(here, self->tip, self->target.commit, &has_it, err) ||
        !git_is_ancestor(here, self->target.commit, self->tip, &is_behind, err))
        return false;
    if (has_it || is_behind)
        commit = has_it ? self->target.commit : self->tip;
    else if (!combine(call, self, &commit, err))
        return false;
    if (!commit)
        return true;
    if (!has_it && !advance(self, commit, err))
        return false;
    say(has_it ? "%s already has all of %s" : "%s now has %s", self->target.name,
        self->task->branch);
    if (call->json)
        print_json(json_pack("{ss sb ss s[]}", "name", self->task->name, "merged", true, "commit",
                             commit, "conflicts"));
    else
        print_line("%s", commit);
    return true;
}

static bool merge(struct invocation *call, GError **err)
{
    const char *name = command_operand(call, "task", err);
    g_autoptr(repo) here = name ? repo_find(err) : NULL;
    g_autoptr(task) own = here ? task_open(here, name, err) : NULL;
    struct merge self = { own };
    enum task_state state;
    struct branch branch;

    if (!own || !task_collect(own, &state, err))
        return false;
    /* Of two at once, one would fail, and might have changed the working tree first. */
    scoped_fd int lock = repo_lock(here, "a merge", err);
    if (lock < 0 || !branch_find(here, own->branch, &branch, err) || !find_target(&self, err))
        return false;
    if (state == TASK_RUNNING)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "task %s is still running; wait for it, or use `paddock task stop %s`", name,
                    name);
    if (state == TASK_LOST)
        say_task(own, state);
    if (!(self.tip = branch.commit))
        return fail(err, CODE_NOT_FOUND, "the branch %s is gone; it was last at %s", own->branch,
                    own->tip);
    g_auto(GStrv) env = self.env = disarm(here, self.target.tree, err);
    return env && merge_tip(call, &self, err);
}

const struct command task_merge_command = {
    .name = "merge",
    .summary = "Merge a task's branch into its base; a conflict changes nothing",
    .usage = "TASK [--into BRANCH]",
    .example = "paddock task merge fix-auth",
    .options = { options },
    .takes_operand = true,
    .operand_kind = "TASK",
    .run = merge,
};
