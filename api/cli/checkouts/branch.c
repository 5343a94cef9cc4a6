#include "api/cli/checkouts/branch.h"

#include "api/cli/base/print.h"

bool branch_find(const repo *from, const char *name, struct branch *out, GError **err)
{
    const char *ref = cell(HEADS "%s", name);
    g_autofree char *answer = git_ask(from, err, "for-each-ref", "--count=1",
                                      "--format=%(refname) %(objectname) %(worktreepath)", ref);

    if (!answer)
        return false;
    g_auto(GStrv) parts = g_strsplit(answer, " ", 3);
    *out = (struct branch){ cell("%s", name) };
    /* The pattern also matches what lies below it. */
    if (g_strv_length(parts) == 3 && g_str_equal(parts[0], ref)) {
        out->commit = cell("%s", parts[1]);
        out->tree = *parts[2] ? cell("%s", parts[2]) : NULL;
    }
    return true;
}

bool branch_resolve(const repo *from, const char *revision, struct branch *out, GError **err)
{
    g_autofree char *answer = *revision && *revision != '-'
                                  ? git_ask(from, NULL, "rev-parse", cell("%s^{commit}", revision),
                                            "--symbolic-full-name", revision, "--")
                                  : NULL;
    g_auto(GStrv) lines = g_strsplit(answer ?: "", "\n", -1);

    if (!*lines || !git_is_id(from, lines[0]) || lines[1][0] == '^')
        return g_str_equal(revision, "HEAD")
                   ? fail(err, CODE_FAILED_PRECONDITION,
                          "the current branch has no commit; commit first")
                   : fail(err, CODE_NOT_FOUND, "\"%s\" is no branch or commit of this repository",
                          revision);
    *out = (struct branch){ .commit = cell("%s", lines[0]) };
    if (g_str_has_prefix(lines[1], HEADS))
        out->name = cell("%s", lines[1] + strlen(HEADS));
    return true;
}

static bool is_rebased_in(const char *folder, const char *name)
{
    for (const char *const *kind = GIT_WORDS("merge", "apply"); *kind; kind++) {
        g_autofree char *ref = NULL;

        if (g_file_get_contents(cell("%s/rebase-%s/head-name", folder, *kind), &ref, NULL, NULL) &&
            g_str_equal(ref, cell(HEADS "%s\n", name)))
            return true;
    }
    return false;
}

/* It is then checked out nowhere, but `git rebase --abort` would undo a move. */
static bool is_being_rebased(const repo *from, const char *name)
{
    g_autoptr(GDir) others = g_dir_open(cell("%s/worktrees", from->store), 0, NULL);

    for (const char *each; others && (each = g_dir_read_name(others));)
        if (is_rebased_in(cell("%s/worktrees/%s", from->store, each), name))
            return true;
    return is_rebased_in(from->store, name);
}

bool branch_move(const repo *from, struct branch *self, const char *commit, const char *why,
                 GError **err)
{
    const char *order = !self->commit ? cell("create " HEADS "%s %s\n", self->name, commit)
                        : commit
                            ? cell("update " HEADS "%s %s %s\n", self->name, commit, self->commit)
                            : cell("delete " HEADS "%s %s\n", self->name, self->commit);
    /* A sandbox is destroyed on the strength of a move, but not of a branch's creation. */
    struct git_call call = {
        GIT_WORDS("update-ref", "--no-deref", "--create-reflog", "-m", why, "--stdin"),
        .env = self->commit ? GIT_WORDS("GIT_CONFIG_PARAMETERS", "'core.fsync=reference'") : NULL,
        .input = order,
    };

    if (self->tree)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "%s is checked out in %s; switch to another branch there", self->name,
                    self->tree);
    if (is_being_rebased(from, self->name))
        return fail(err, CODE_FAILED_PRECONDITION, "%s is being rebased; finish or abort that",
                    self->name);
    if (!git_do(from, &call, err))
        return false;
    self->commit = commit ? cell("%s", commit) : NULL;
    return true;
}
