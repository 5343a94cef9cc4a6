#include "api/cli/tasks/record.h"

#include <errno.h>

#include "api/cli/base/print.h"
#include "api/cli/base/text_file.h"
#include "common/base/config.h"
#include "common/base/file.h"
#include "common/base/validate.h"
#include "common/loop/fiber.h"
#include "common/tree/path.h"

#define RECORD_VERSION 1
#define GROUP "task"
#define SUFFIX ".task"
/* It goes into a sandbox's name. */
#define NAME_MAX_BYTES 48

/* clang-format off */
#define FIELD(name) { #name, offsetof(task, name) }
/* clang-format on */

static const struct field {
    const char *key;
    size_t offset;
} fields[] = {
    FIELD(base),       FIELD(base_commit), FIELD(start),      FIELD(tip),    FIELD(command),
    FIELD(started_at), FIELD(tools),       FIELD(tool_rules), FIELD(reason), FIELD(exit_code),
    FIELD(cluster),    FIELD(sandbox),     FIELD(process),    FIELD(key),
};

static const char *folder_of(const repo *from)
{
    return cell("%s/paddock/tasks", from->store);
}

static const char *path_of(const task *self)
{
    return cell("%s/%s" SUFFIX, folder_of(self->repo), self->name);
}

static bool check_name(const char *name, GError **err)
{
    size_t length = strlen(name);

    return (is_name(name, "._-") && length <= NAME_MAX_BYTES && !strstr(name, "..") &&
            name[length - 1] != '.' && !g_str_has_suffix(name, ".lock")) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "\"%.80s\" cannot name a task and its branch; use up to %d letters, digits, '.', "
                "'_' and '-', as in fix-auth",
                name, NAME_MAX_BYTES);
}

static bool load(task *self, GError **err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    const char *path = path_of(self);

    if (!(self->recorded = g_file_test(path, G_FILE_TEST_EXISTS)))
        return true;
    if (!config_load(file, path, err) ||
        !file_check_version(path, g_key_file_get_uint64(file, GROUP, "version", NULL),
                            RECORD_VERSION, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *text = g_key_file_get_value(file, GROUP, fields[i].key, NULL);
        g_autofree char *bytes = g_uri_unescape_string(text, NULL);

        G_STRUCT_MEMBER(const char *, self, fields[i].offset) = bytes ? cell("%s", bytes) : NULL;
    }
    return (self->base_commit && self->start && self->tip) ||
           fail(err, CODE_DATA_LOSS, "%s is damaged; remove it, which keeps the branch", path);
}

static task *task_new(const repo *from, const char *name)
{
    task made = { from, cell("%s", name), cell(TASK_BRANCHES "%s", name), -1 };

    return g_memdup2(&made, sizeof made);
}

task *task_lock(const repo *from, const char *name, GError **err)
{
    g_autoptr(task) self = task_new(from, name);

    return check_name(name, err) && (self->lock = repo_lock(from, self->branch, err)) >= 0 &&
                   load(self, err)
               ? g_steal_pointer(&self)
               : NULL;
}

task *task_open(const repo *from, const char *name, GError **err)
{
    g_autoptr(task) self = task_lock(from, name, err);

    if (!self || self->recorded)
        return g_steal_pointer(&self);
    fail(err, CODE_NOT_FOUND, "this repository has no task %s; see `paddock task list`", name);
    return NULL;
}

GPtrArray *tasks_read(const repo *from, GError **err)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)task_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(folder_of(from), 0, NULL);

    for (const char *file; folder && (file = g_dir_read_name(folder));)
        if (g_str_has_suffix(file, SUFFIX))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(SUFFIX)));
    g_ptr_array_sort(names, compare_names);
    for (unsigned i = 0; i < names->len; i++) {
        g_autoptr(task) each = task_new(from, names->pdata[i]);

        if (!load(each, err))
            return NULL;
        if (each->recorded)
            g_ptr_array_add(all, g_steal_pointer(&each));
    }
    return g_steal_pointer(&all);
}

bool task_save(task *self, GError **err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_set_uint64(file, GROUP, "version", RECORD_VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *bytes = G_STRUCT_MEMBER(const char *, self, fields[i].offset);
        /* A path or a branch's name need not be text. */
        g_autofree char *text = bytes ? g_uri_escape_string(bytes, "/:", TRUE) : NULL;

        if (text)
            g_key_file_set_value(file, GROUP, fields[i].key, text);
    }
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    self->recorded = true;
    return (g_mkdir_with_parents(folder_of(self->repo), 0777) == 0 ||
            fail_errno(err, "make %s", folder_of(self->repo))) &&
           file_replace(path_of(self), text, -1, 0600, err);
}

bool task_forget(task *self, GError **err)
{
    self->recorded = false;
    return unlink(path_of(self)) == 0 || errno == ENOENT ||
           fail_errno(err, "remove %s", path_of(self));
}

void task_free(task *self)
{
    fd_close(&self->lock);
    g_free(self);
}
