#include "api/cli/tasks/report.h"

#include "api/cli/checkouts/branch.h"
#include "api/cli/views/describe.h"
#include "common/json/json.h"

#define COMMAND_SHOWN_MAX 40

static const char *const state_words[] = {
    [TASK_UNKNOWN] = "unknown", [TASK_STARTING] = "starting", [TASK_RUNNING] = "running",
    [TASK_ENDED] = "ended",     [TASK_DONE] = "done",         [TASK_LOST] = "lost",
};

bool task_span(const task *self, struct span *out, GError **err)
{
    struct branch own, base = { 0 };

    *out = (struct span){ 0 };
    if (!branch_find(self->repo, self->branch, &own, err) ||
        (self->base && !branch_find(self->repo, self->base, &base, err)))
        return false;
    if (!own.commit)
        return true;
    const char *from = base.commit ?: self->base_commit;
    struct git_call call = { GIT_WORDS("merge-base", from, own.commit), .may_deny = true };
    g_autofree char *fork = git_run(self->repo, &call, err);
    if (fork)
        *out = (struct span){ call.denied ? from : cell("%s", fork), own.commit };
    return fork != NULL;
}

static bool count_commits(const task *self, struct span *span, json_int_t *count, GError **err)
{
    if (!task_span(self, span, err))
        return false;
    g_autofree char *text = span->tip ? git_ask(self->repo, err, "rev-list", "--count", span->tip,
                                                "--not", span->fork, "--")
                                      : g_strdup("0");
    *count = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    return text != NULL;
}

static const char *as_text(const char *bytes)
{
    g_autofree char *text = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

    return text ? cell("%s", text) : NULL;
}

static const char *describe_status(const task *self)
{
    bool has_code = g_strcmp0(self->reason, "exit") == 0;

    return has_code ? cell("exit %s", self->exit_code) : or_dash(self->reason);
}

bool report_add(const task *self, enum task_state state, table *rows, json_t *array, GError **err)
{
    const char *command = as_text(self->command ?: "");
    long length = g_utf8_strlen(command, -1);
    g_autofree char *shown = g_utf8_substring(command, 0, MIN(length, COMMAND_SHOWN_MAX));
    struct span span;
    json_int_t count;

    if (!count_commits(self, &span, &count, err))
        return false;
    table_add(rows, self->name, state_words[state], describe_status(self),
              self->base ?: cell("%.12s", self->base_commit), cell("%lld", count),
              or_dash(self->started_at),
              cell("%s%s", shown, length > COMMAND_SHOWN_MAX ? "..." : ""), NULL);
    json_t *code =
        self->exit_code ? json_integer(g_ascii_strtoll(self->exit_code, NULL, 10)) : NULL;
    json_array_append_new(
        array, json_pack("{ss ss ss ss? ss? sI ss ss? ss? ss? ss? so?}", "name", self->name,
                         "state", state_words[state], "branch", self->branch, "base",
                         as_text(self->base), "commit", span.tip, "commits", count, "command",
                         command, "started_at", self->started_at, "sandbox", self->sandbox,
                         "process", self->process, "reason", self->reason, "exit_code", code));
    return true;
}

bool report_task(bool json, const task *self, enum task_state state, GError **err)
{
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) array = json_array();

    table_add(rows, TASK_HEADING, NULL);
    if (!report_add(self, state, rows, array, err))
        return false;
    if (json)
        print_json(json_incref(json_array_get(array, 0)));
    else
        table_show(rows, print_line);
    return true;
}

void say_task(const task *self, enum task_state state)
{
    if (state == TASK_LOST)
        say(TASK_IS_LOST, self->name);
    else if (g_str_equal(self->tip, self->start))
        say("task %s changed nothing on %s", self->name, self->branch);
    else
        say("its work is on %s; see `paddock task diff %s`", self->branch, self->name);
}
