#include "api/cli/checkouts/repo.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>

#include "api/cli/base/place.h"
#include "api/cli/base/print.h"
#include "common/base/fd.h"
#include "common/loop/fiber.h"

#define MARK_LENGTH 12
#define LOCK_POLL_MS 20
#define LOCK_QUIET_POLLS 100

char *git_run(const repo *self, struct git_call *call, GError **err)
{
    call->folder = call->folder ?: self->top;
    call->may_fetch = !call->confined;
    return git_text(call, err);
}

bool git_do(const repo *self, struct git_call *call, GError **err)
{
    g_autofree char *output = git_run(self, call, err);

    return output != NULL;
}

repo *repo_find(GError **err)
{
    g_autofree char *answer = git_ask(
        &(repo){ .top = "." }, err, "rev-parse", "--path-format=absolute", "--show-toplevel",
        "--git-common-dir", "--git-path", "objects", "--show-object-format");

    if (!answer) {
        fail_within(err, "tasks and projects need a git working tree; move into one: ");
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    if (g_strv_length(lines) != 4) {
        fail(err, CODE_FAILED_PRECONDITION,
             "git does not say where the repository is; use git 2.38 or later, in a folder with no "
             "newline in its path");
        return NULL;
    }
    repo found = { g_strdup(lines[0]), g_strdup(lines[1]), g_strdup(lines[2]), g_strdup(lines[3]) };
    return g_memdup2(&found, sizeof found);
}

void repo_free(repo *self)
{
    g_free(self->top);
    g_free(self->store);
    g_free(self->objects);
    g_free(self->format);
    g_free(self);
}

const char *repo_mark(const repo *self)
{
    g_autofree char *digest = place_digest(self->store);

    return cell("%.*s", MARK_LENGTH, digest);
}

int repo_lock(const repo *from, const char *name, GError **err)
{
    const char *path = cell("%s/paddock/locks", from->store);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    /* Each name has one byte of one file, so none is left behind. */
    struct flock range = { F_WRLCK, SEEK_SET, g_ascii_strtoll(cell("%.15s", digest), NULL, 16), 1 };
    scoped_fd int fd = g_mkdir_with_parents(cell("%s/paddock", from->store), 0777) == 0
                           ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                           : -1;

    for (unsigned polls = 1; fd < 0 || fcntl(fd, F_OFD_SETLK, &range) < 0; polls++) {
        if (fd < 0 || errno != EAGAIN) {
            fail_errno(err, "lock %s", path);
            return -1;
        }
        if (polls == LOCK_QUIET_POLLS)
            say("waiting for another paddock to finish with %s", name);
        if (!fiber_sleep(LOCK_POLL_MS, err))
            return -1;
    }
    return g_steal_fd(&fd);
}

bool git_is_id(const repo *self, const char *text)
{
    size_t length = g_str_equal(self->format, "sha1") ? 40 : 64;

    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

char *git_keep_present(const repo *self, const char *const *ids, size_t count, const char *prefix,
                       GError **err)
{
    g_autoptr(GString) asked = g_string_new(NULL);
    g_autoptr(GString) kept = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        if (ids[i])
            g_string_append_printf(asked, "%s\n", ids[i]);
    g_autofree char *answer = git_run(
        self,
        &(struct git_call){ GIT_WORDS("cat-file", "--batch-check=%(objectname) %(objecttype)"),
                            .input = asked->str },
        err);
    if (!answer)
        return NULL;
    for (char *rest = answer, *line; (line = git_next_line(&rest));)
        if (g_str_has_suffix(line, " commit"))
            g_string_append_printf(kept, "%s%s\n", prefix, strsep(&line, " "));
    return g_string_free(g_steal_pointer(&kept), FALSE);
}

bool git_is_ancestor(const repo *self, const char *older, const char *newer, bool *answer,
                     GError **err)
{
    struct git_call call = { GIT_WORDS("merge-base", "--is-ancestor", older, newer),
                             .may_deny = true };
    bool ok = git_do(self, &call, err);

    *answer = !call.denied;
    return ok;
}

scratch *scratch_new(const repo *self, GError **err)
{
    /* git gc removes what has this prefix, should we die first. */
    g_autofree char *path = g_build_filename(self->objects, "tmp_objdir-paddock-XXXXXX", NULL);

    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    fail_errno(err, "make a folder in %s", self->objects);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    return remove(path);
}

void scratch_remove(scratch *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_free(path);
}
