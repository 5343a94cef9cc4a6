#include "api/cli/checkouts/quarantine.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "api/cli/base/print.h"
#include "common/base/fd.h"

#define OBJECT_BYTES_MAX ((uint64_t)512 << 20)
#define UNPACKED_BYTES_MAX ((uint64_t)8 << 30)
#define GITLINK_MODE "160000"

struct quarantine {
    const repo *into;
    const char *folder;
};

static char *ask(const struct quarantine *self, struct git_call call, GError **err)
{
    call.env =
        GIT_WORDS("GIT_OBJECT_DIRECTORY", self->folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES", "");
    call.confined = true;
    return git_run(self->into, &call, err);
}

#define ASK(self, text, err, ...)                                                                  \
    ask(self, (struct git_call){ GIT_WORDS(__VA_ARGS__), .input = (text) }, err)

/* Whether git sees the repository's own objects too. */
static bool lend_objects(const struct quarantine *self, bool lent, GError **err)
{
    const char *path = cell("%s/info/alternates", self->folder);

    if (lent)
        return g_file_set_contents_full(path, "..\n", -1, G_FILE_SET_CONTENTS_NONE, 0600, err);
    return unlink(path) == 0 || fail_errno(err, "remove %s", path);
}

/* Each line starts with a size. */
static bool check_sizes(const char *lines, const char *what, GError **err)
{
    uint64_t total = 0;

    for (const char *at = lines; at; at = strchr(at + 1, '\n')) {
        uint64_t size = g_ascii_strtoull(at, NULL, 10);

        if (size > OBJECT_BYTES_MAX)
            return fail(err, CODE_RESOURCE_EXHAUSTED, "it has a file of over %" PRIu64 " MiB",
                        OBJECT_BYTES_MAX >> 20);
        if ((total += size) > UNPACKED_BYTES_MAX)
            return fail(err, CODE_RESOURCE_EXHAUSTED, "%s come to over %" PRIu64 " GiB", what,
                        UNPACKED_BYTES_MAX >> 30);
        if (!*at)
            break;
    }
    return true;
}

/* Lines of "SIZE ID", for what the pack itself holds. */
static char *list_arrivals(const struct quarantine *self, GError **err)
{
    g_autofree char *lines = lend_objects(self, false, err)
                                 ? ASK(self, NULL, err, "cat-file", "--batch-all-objects",
                                       "--buffer", "--batch-check=%(objectsize) %(objectname)")
                                 : NULL;

    return lines && check_sizes(lines, "its objects", err) && lend_objects(self, true, err)
               ? g_steal_pointer(&lines)
               : NULL;
}

static bool check_brought(const struct quarantine *self, char *arrivals, const char *range,
                          GError **err)
{
    g_autofree char *needed =
        ASK(self, range, err, "rev-list", "--objects", "--no-object-names", "--stdin");
    /* The stranger can grind ids that a hash table would put in one bucket. */
    g_autoptr(GTree) brought = g_tree_new((GCompareFunc)g_strcmp0);

    for (char *line; (line = git_next_line(&arrivals));)
        g_tree_insert(brought, strchr(line, ' ') + 1, line);
    for (char *rest = needed, *id; (id = git_next_line(&rest));)
        if (!g_tree_lookup(brought, id))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "it names the object %s, which it was not given and did not send", id);
    return needed != NULL;
}

/* A few small trees can name each other so often that no disk would hold their files. */
static bool check_changes(const struct quarantine *self, const char *range, GError **err)
{
    g_autofree char *commits = ASK(self, range, err, "rev-list", "--stdin");
    g_autofree char *input = commits ? g_strconcat(commits, *commits ? "\n" : "", NULL) : NULL;
    g_autofree char *changes = input ? ASK(self, input, err, "diff-tree", "--stdin", "--root", "-m",
                                           "-r", "-t", "--no-commit-id")
                                     : NULL;
    g_autoptr(GString) written = g_string_new(NULL);

    /* Each is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS\tPATH". */
    for (char *rest = changes, *line; (line = git_next_line(&rest));) {
        char mode[7], id[65], status;

        if (sscanf(line, ":%*s %6s %*s %64s %c", mode, id, &status) == 3 && status != 'D' &&
            *mode == '1' && !g_str_equal(mode, GITLINK_MODE))
            g_string_append_printf(written, "%s\n", id);
    }
    g_autofree char *sizes = changes ? ASK(self, written->str, err, "cat-file", "--buffer",
                                           "--batch-check=%(objectsize)")
                                     : NULL;
    return sizes && check_sizes(sizes, "the files that its commits write", err);
}

static bool check_is_commit(const struct quarantine *self, const char *tip, GError **err)
{
    g_autofree char *type = ASK(self, NULL, err, "cat-file", "-t", tip);

    return type && (g_str_equal(type, "commit") ||
                    fail(err, CODE_INVALID_ARGUMENT, "it gives a %s for a commit", type));
}

/* A pack counts once its index is there. */
static bool move_in(const struct quarantine *self, const char *id, GError **err)
{
    const char *packs = cell("%s/pack", self->into->objects);

    g_mkdir_with_parents(packs, 0777);
    for (const char *const *kind = GIT_WORDS("pack", "idx"); *kind; kind++)
        if (rename(cell("%s/pack/pack-%s.%s", self->folder, id, *kind),
                   cell("%s/pack-%s.%s", packs, id, *kind)) < 0)
            return fail_errno(err, "move a pack into %s", packs);
    scoped_fd int fd = open(packs, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(err, "sync %s", packs);
}

bool quarantine_admit(const repo *into, const char *folder, int pack, const char *tip,
                      const char *known, GError **err)
{
    const struct quarantine self = { into, folder };
    const char *range = cell("%s\n%s", tip, known);

    g_mkdir_with_parents(cell("%s/info", folder), 0700);
    g_mkdir_with_parents(cell("%s/pack", folder), 0700);
    if (!lend_objects(&self, true, err))
        return false;
    /* Without --fix-thin, no object can be built on one of the user's. */
    g_autofree char *named = ask(
        &self,
        (struct git_call){ GIT_WORDS("index-pack", "--stdin", "--strict"), .input_fd = pack }, err);
    g_autofree char *arrivals = named ? list_arrivals(&self, err) : NULL;
    if (!arrivals)
        return false;
    bool is_empty = !*arrivals;
    return check_is_commit(&self, tip, err) && check_brought(&self, arrivals, range, err) &&
           check_changes(&self, range, err) &&
           (is_empty || move_in(&self, named + strlen("pack\t"), err));
}
