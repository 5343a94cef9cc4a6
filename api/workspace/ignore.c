#include "api/workspace/ignore.h"

#include <errno.h>

#include "api/workspace/patterns.h"
#include "api/workspace/repository.h"
#include "common/tree/draft.h"

#define RULES_MAX ((size_t)1 << 20)

/* The rules of one folder, or of one file above the workspace. */
struct level {
    const struct level *outer;
    unsigned depth; /* below the repository's top */
    patterns *git;
    patterns *own;
    bool ignored;
    bool tracked_only; /* git ignores the folder, but tracks something in it */
};

struct ignore {
    const char *folder;
    int root;
    repository *repository;
    GPtrArray *above;   /* of levels */
    GHashTable *levels; /* by folder */
    GError *failure;
};

static void level_free(void *arg)
{
    struct level *level = arg;

    g_clear_pointer(&level->git, g_array_unref);
    g_clear_pointer(&level->own, g_array_unref);
    g_free(level);
}

static bool read_patterns(int fd, const char *path, patterns **out, GError **err)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return fail_file(err, "read", path);
    if (!S_ISREG(status.st_mode))
        return true;
    if ((size_t)status.st_size > RULES_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED, "%s is over %zu MiB; shorten it", path,
                    RULES_MAX >> 20);
    g_autofree char *text = g_malloc(status.st_size + 1);
    ssize_t size = pread(fd, text, status.st_size, 0);
    if (size < 0)
        return fail_file(err, "read", path);
    /* git would match nothing in these two, so what they name would be sent. */
    if (memchr(text, '\0', size))
        return fail(err, CODE_INVALID_ARGUMENT, "%s is not plain text; save it as UTF-8", path);
    if (size && memchr(text, '\r', size - 1) && !memchr(text, '\n', size))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the lines of %s end with CR alone; save it with LF or CRLF", path);
    *out = patterns_parse(text, size);
    return true;
}

/* Takes the descriptor, or errno if that is -1. */
static patterns *load(ignore *self, int opened, const char *path)
{
    scoped_fd int fd = opened;
    GError **err = self->failure ? NULL : &self->failure;
    patterns *found = NULL;

    if (fd >= 0)
        read_patterns(fd, path, &found, err);
    else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        fail_file(err, "read", path);
    return found;
}

/* git follows no link to its rules. To do the same with ours would send what they hold back. */
static patterns *load_within(ignore *self, const char *folder, const char *name)
{
    g_autofree char *path = tree_join(folder, name);
    g_autofree char *shown = tree_join(self->folder, path);
    int fd = open_beneath(self->root, path, O_RDONLY | O_NONBLOCK);
    int cause = errno;
    bool is_own_link = fd < 0 && cause == ELOOP && g_str_equal(name, OWN_RULES);
    scoped_fd int link = is_own_link ? open_beneath(self->root, path, O_PATH | O_NOFOLLOW) : -1;

    if (link >= 0 && !self->failure)
        fail(&self->failure, CODE_FAILED_PRECONDITION, "%s is a link; make it a file", shown);
    errno = cause;
    return load(self, fd, shown);
}

static enum verdict judge(const struct level *level, char **names, size_t count, bool is_folder,
                          bool own)
{
    enum verdict verdict = VERDICT_NONE;

    for (; level && !verdict; level = level->outer)
        if (level->depth < count)
            verdict = patterns_judge(own ? level->own : level->git, names + level->depth,
                                     count - level->depth, is_folder);
    return verdict;
}

static struct level *top_above(const ignore *self)
{
    return self->above->pdata[self->above->len - 1];
}

static void load_above(ignore *self, bool alone)
{
    self->repository = repository_find(self->folder, alone);
    for (unsigned i = 0; i < self->repository->rule_files->len; i++) {
        const struct rule_file *file =
            &g_array_index(self->repository->rule_files, struct rule_file, i);
        struct level *level = g_new0(struct level, 1);

        level->outer = i ? top_above(self) : NULL;
        level->depth = file->depth;
        level->git = load(self, open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), file->path);
        g_ptr_array_add(self->above, level);
    }
}

ignore *ignore_new(const char *folder, int root)
{
    ignore *self = g_new0(ignore, 1);
    bool outside = false;

    self->folder = folder;
    self->root = root;
    self->above = g_ptr_array_new_with_free_func(level_free);
    self->levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, level_free);
    load_above(self, false);
    g_auto(GStrv) names = g_strsplit(self->repository->prefix, "/", -1);
    for (size_t count = 0; names[count]; count++)
        outside |= judge(top_above(self), names, count + 1, true, false) == VERDICT_IGNORE;
    /* A folder that its repository ignores is no part of it. */
    if (outside) {
        repository_free(self->repository);
        g_ptr_array_set_size(self->above, 0);
        load_above(self, true);
    }
    return self;
}

void ignore_free(ignore *self)
{
    repository_free(self->repository);
    g_ptr_array_unref(self->above);
    g_hash_table_unref(self->levels);
    g_clear_error(&self->failure);
    g_free(self);
}

static char **names_from_top(const ignore *self, const char *path)
{
    g_autofree char *whole = tree_join(self->repository->prefix, path);

    return g_strsplit(whole, "/", -1);
}

static bool is_ignored_in(const ignore *self, const struct level *folder, const char *path,
                          bool is_folder, bool *tracked_only)
{
    const char *name = tree_name(path);

    if (folder->ignored || is_within_git(name) || g_strcmp0(path, self->repository->store) == 0 ||
        is_draft_name(name) || strstr(name, CONFLICT_SUFFIX))
        return true;
    g_auto(GStrv) names = names_from_top(self, path);
    size_t count = g_strv_length(names);
    enum verdict own = judge(folder, names, count, is_folder, true);
    if (own)
        return own == VERDICT_IGNORE;
    *tracked_only =
        folder->tracked_only || judge(folder, names, count, is_folder, false) == VERDICT_IGNORE;
    return *tracked_only && !repository_tracks(self->repository, path, is_folder);
}

static struct level *level_of(ignore *self, const char *folder)
{
    struct level *level = g_hash_table_lookup(self->levels, folder);

    if (level)
        return level;
    g_autofree char *parent = tree_parent(folder);
    g_auto(GStrv) names = names_from_top(self, folder);
    level = g_new0(struct level, 1);
    level->outer = *folder ? level_of(self, parent) : top_above(self);
    level->depth = g_strv_length(names);
    level->ignored =
        *folder && is_ignored_in(self, level->outer, folder, true, &level->tracked_only);
    if (!level->ignored) {
        level->git = load_within(self, folder, GIT_RULES);
        level->own = load_within(self, folder, OWN_RULES);
    }
    g_hash_table_insert(self->levels, g_strdup(folder), level);
    return level;
}

bool ignore_matches(ignore *self, const char *path, bool is_folder)
{
    g_autofree char *parent = tree_parent(path);

    return is_ignored_in(self, level_of(self, parent), path, is_folder, &(bool){ false }) ||
           self->failure;
}

/* Not `config`, which may hold credentials, nor hooks, logs or locks. */
static bool is_history(const char *path)
{
    static const char *const parts[] = { "HEAD",    "index", "packed-refs", "shallow",
                                         "objects", "refs",  "info",        NULL };
    g_autofree char *part = g_strndup(path, strcspn(path, "/"));

    return (g_strv_contains(parts, part) || g_str_has_prefix(part, "sharedindex.")) &&
           !g_str_has_suffix(path, ".lock");
}

bool ignore_sends(ignore *self, const char *path, bool is_folder)
{
    bool is_within = g_str_has_prefix(path, HISTORY "/");

    if (!is_within && !(is_folder && g_str_equal(path, HISTORY)))
        return !ignore_matches(self, path, is_folder);
    return patterns_keep_by_name(level_of(self, "")->own, HISTORY) && !self->failure &&
           (!is_within || is_history(path + sizeof HISTORY));
}

bool ignore_check(const ignore *self, GError **err)
{
    return !self->failure || fail_with(err, self->failure);
}

/* Adds each ignored path that is in a folder which is not, with whether it is a folder. */
static void find_ignored(ignore *self, const char *folder, GHashTable *found)
{
    scoped_fd int fd = open_beneath(self->root, folder, O_PATH | O_DIRECTORY);
    g_autoptr(GPtrArray) names = fd < 0 ? NULL : folder_names(fd);

    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *path = tree_join(folder, names->pdata[i]);
        struct stat status;
        bool is_folder = fstatat(fd, names->pdata[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                         S_ISDIR(status.st_mode);

        if (ignore_matches(self, path, is_folder))
            g_hash_table_insert(found, g_steal_pointer(&path), GINT_TO_POINTER(is_folder));
        else if (is_folder)
            find_ignored(self, path, found);
    }
}

static gboolean is_revealed(void *path, void *is_folder, void *self)
{
    return !ignore_matches(self, path, GPOINTER_TO_INT(is_folder));
}

bool ignore_would_reveal(ignore *self, const char *path, int fd)
{
    g_autoptr(GHashTable) hidden = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *folder = tree_parent(path);

    find_ignored(self, folder, hidden);
    g_hash_table_remove_all(self->levels);
    struct level *level = level_of(self, folder);
    g_clear_pointer(&level->git, g_array_unref);
    bool reveals = (fd >= 0 && !read_patterns(fd, path, &level->git, NULL)) ||
                   g_hash_table_foreach_remove(hidden, is_revealed, self) > 0;
    g_hash_table_remove_all(self->levels);
    return reveals || self->failure;
}
