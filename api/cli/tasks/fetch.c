#include "api/cli/tasks/fetch.h"

#include <fcntl.h>
#include <inttypes.h>

#include "api/cli/checkouts/branch.h"
#include "api/cli/checkouts/quarantine.h"
#include "common/base/fd.h"

#define HEADING_MAX 80

extern const char fetch_script[];

/* By the LEFT of fetch.sh. */
static const char *const leftovers[] = {
    NULL,
    "files that git could not add, as when the disk is full",
    "a repository or submodule within the checkout",
    "commits on another branch or in a stash",
    "work in another of git's working trees",
};

/* What a sandbox says of its work. */
struct claim {
    const char *tip, *left;
    bool forgot; /* it lacks what was last fetched, as after going back to a snapshot */
};

struct delivery {
    char heading[HEADING_MAX + 1];
    size_t heading_size;
    bool has_heading;
    int pack;
    uint64_t pack_size;
};

static bool receive(const uint8_t *data, size_t size, void *arg, GError **err)
{
    struct delivery *self = arg;

    for (; size && !self->has_heading; data++, size--) {
        if (self->heading_size == HEADING_MAX)
            return fail(err, CODE_INVALID_ARGUMENT, "the sandbox did not name a commit");
        if (!(self->has_heading = *data == '\n'))
            self->heading[self->heading_size++] = (char)*data;
    }
    if (self->pack_size + size > PACK_BYTES_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED, "it is over %" PRIu64 " GiB, even packed",
                    PACK_BYTES_MAX >> 30);
    for (ssize_t count; size; data += count, size -= count, self->pack_size += count)
        if ((count = pwrite(self->pack, data, size, (off_t)self->pack_size)) < 0)
            return fail_errno(err, "keep its objects");
    return true;
}

static bool read_heading(const repo *into, char *heading, struct claim *out, GError **err)
{
    const char *id = strsep(&heading, " ");
    const char *left = strsep(&heading, " ");
    guint64 number = 0;

    if (!heading || !git_is_id(into, id) ||
        !g_ascii_string_to_unsigned(left, 10, 0, G_N_ELEMENTS(leftovers) - 1, &number, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "the sandbox did not name a commit");
    *out = (struct claim){ cell("%s", id), leftovers[number], g_str_equal(heading, "1") };
    return true;
}

static char **make_argv(const task *self, enum fetch_depth depth, const char *known)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *lines = g_strdup(known);

    g_strv_builder_addv(argv, (const char **)GUEST_SCRIPT(fetch_script, self->branch, self->start,
                                                          self->base_commit, self->tip,
                                                          depth == FETCH_ALL ? "all" : "commits"));
    for (char *rest = lines, *line; (line = git_next_line(&rest));)
        g_strv_builder_add(argv, line);
    return g_strv_builder_end(argv);
}

static bool bring(client *api, const task *self, enum fetch_depth depth, struct claim *out,
                  GError **err)
{
    const char *const shared[] = { self->base_commit, self->start, self->tip };
    g_autofree char *known = git_keep_present(self->repo, shared, G_N_ELEMENTS(shared), "^", err);
    g_autoptr(scratch) folder = known ? scratch_new(self->repo, err) : NULL;

    if (!folder)
        return false;
    g_auto(GStrv) argv = make_argv(self, depth, known);
    scoped_fd int pack = open(cell("%s/incoming", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct delivery delivery = { .pack = pack };
    struct guest_command command = { "git in the sandbox", (const char **)argv, receive,
                                     &delivery };

    return (pack >= 0 || fail_errno(err, "make a file in %s", folder)) &&
           guest_run(&(struct guest){ api, self->sandbox_id }, &command, err) &&
           read_heading(self->repo, delivery.heading, out, err) &&
           (strstr(known, out->tip) ||
            quarantine_admit(self->repo, folder, pack, out->tip, known, err));
}

/* The task may rewrite the commits that it has, but not drop any other that is on the branch. */
static bool land(task *self, const struct claim *claim, GError **err)
{
    const char *tip = claim->tip;
    struct branch branch;
    bool keeps_all = true, adds_nothing = false;

    if (!branch_find(self->repo, self->branch, &branch, err))
        return false;
    if (branch.commit && claim->forgot &&
        !git_is_ancestor(self->repo, tip, branch.commit, &adds_nothing, err))
        return false;
    if (branch.commit && (adds_nothing || g_str_equal(tip, self->tip)))
        return true;
    if (branch.commit && (claim->forgot || !g_str_equal(branch.commit, self->tip)) &&
        !git_is_ancestor(self->repo, branch.commit, tip, &keeps_all, err))
        return false;
    if (!keeps_all)
        return fail(err, CODE_FAILED_PRECONDITION, "%s %s; keep that with `git branch -m %s OTHER`",
                    self->branch,
                    claim->forgot ? "has work that the sandbox has since lost"
                                  : "has been changed here",
                    self->branch);
    if (g_strcmp0(branch.commit, tip) != 0 &&
        !branch_move(self->repo, &branch, tip, "paddock: fetch", err))
        return false;
    self->tip = tip;
    return task_save(self, err);
}

bool task_fetch(client *api, task *self, enum fetch_depth depth, const char **left, GError **err)
{
    struct claim claim = { 0 };
    bool ok = bring(api, self, depth, &claim, err) && land(self, &claim, err);

    *left = claim.left;
    return ok ||
           fail_within(err,
                       "the work of task %s stays in sandbox %s until `paddock task fetch %s` "
                       "succeeds: ",
                       self->name, self->sandbox, self->name);
}
