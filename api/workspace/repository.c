#include "api/workspace/repository.h"

#include "api/git/git.h"
#include "common/loop/fiber.h"
#include "common/tree/path.h"

static void add_rule_file(repository *self, const char *from, const char *path, unsigned depth)
{
    struct rule_file file = { g_build_filename(*path == '/' ? "" : from, path, NULL), depth };

    g_array_append_val(self->rule_files, file);
}

static void add_named_file(repository *self, const char *top, const char *const *words,
                           const char *otherwise)
{
    g_autofree char *line = git_text(&(struct git_call){ words, top }, NULL);

    add_rule_file(self, top, line ?: otherwise, 0);
}

static void list_tracked(repository *self)
{
    /* Cut short, it would have a sync take tracked files for ignored ones. */
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);

    self->tracked = g_ptr_array_new();
    self->listing =
        git_bytes(&(struct git_call){ GIT_WORDS("ls-files", "-z", "--cached", "--",
                                                *self->prefix ? self->prefix : "."),
                                      self->top, GIT_WORDS("GIT_LITERAL_PATHSPECS", "1") },
                  NULL);
    for (size_t at = 0; self->listing && at < self->listing->len;
         at += strlen(self->listing->str + at) + 1)
        g_ptr_array_add(self->tracked, self->listing->str + at);
}

static int compare_start(const void *start, const void *path)
{
    return strncmp(start, *(char *const *)path, strlen(start));
}

/* git lists its files in the order of their bytes. */
bool repository_tracks(repository *self, const char *path, bool is_folder)
{
    if (self->top && !self->tracked)
        list_tracked(self);
    if (!self->top || !self->tracked->len)
        return false;
    g_autofree char *whole = tree_join(self->prefix, path);
    g_autofree char *below = g_strconcat(whole, "/", NULL);
    void *paths = self->tracked->pdata;
    return bsearch(&whole, paths, self->tracked->len, sizeof(char *), compare_names) ||
           (is_folder && bsearch(below, paths, self->tracked->len, sizeof(char *), compare_start));
}

static char *find_top(const char *folder)
{
    for (char *at = g_strdup(folder);;) {
        g_autofree char *git = g_build_filename(at, ".git", NULL);
        g_autofree char *here = at;

        if (g_file_test(git, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&here);
        if (g_str_equal(here, "/"))
            return NULL;
        at = g_path_get_dirname(here);
    }
}

static void rule_file_clear(void *arg)
{
    g_free(((struct rule_file *)arg)->path);
}

/* .git may be a link, or a file that names another folder. That one holds info/exclude. */
static char *find_store(const char *folder, const char *exclude)
{
    g_autofree char *info = g_path_get_dirname(exclude);
    g_autofree char *store = g_path_get_dirname(info);
    g_autofree char *real = realpath(store, NULL);
    size_t length = strlen(folder);

    return real && g_str_has_prefix(real, folder) && real[length] == '/'
               ? g_strdup(real + length + 1)
               : NULL;
}

repository *repository_find(const char *folder, bool alone)
{
    g_autofree char *top = alone ? NULL : find_top(folder);
    g_autofree char *users = g_build_filename(g_get_user_config_dir(), "git", "ignore", NULL);
    const char *below = top ? folder + strlen(top) : "";
    repository *self = g_new0(repository, 1);

    self->prefix = g_strdup(below + (*below == '/'));
    self->rule_files = g_array_new(FALSE, FALSE, sizeof(struct rule_file));
    g_array_set_clear_func(self->rule_files, rule_file_clear);
    self->top = g_strdup(top);
    add_named_file(self, top ?: "/", GIT_WORDS("config", "--path", "core.excludesFile"), users);
    if (!top)
        return self;
    add_named_file(self, top, GIT_WORDS("rev-parse", "--git-path", "info/exclude"),
                   ".git/info/exclude");
    self->store = find_store(folder, g_array_index(self->rule_files, struct rule_file, 1).path);
    g_auto(GStrv) names = g_strsplit(self->prefix, "/", -1);
    g_autoptr(GString) above = g_string_new(top);
    for (unsigned depth = 0; names[depth]; depth++) {
        add_rule_file(self, above->str, ".gitignore", depth);
        g_string_append_printf(above, "/%s", names[depth]);
    }
    return self;
}

void repository_free(repository *self)
{
    g_free(self->prefix);
    g_free(self->store);
    g_array_unref(self->rule_files);
    g_free(self->top);
    g_clear_pointer(&self->tracked, g_ptr_array_unref);
    if (self->listing)
        g_string_free(self->listing, TRUE);
    g_free(self);
}
