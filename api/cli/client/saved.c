#include "api/cli/client/saved.h"

#include <fcntl.h>
#include <sys/file.h>

#include "api/cli/base/print.h"
#include "api/cli/base/text_file.h"
#include "common/base/config.h"
#include "common/base/fd.h"
#include "common/base/file.h"

#define SAVED_VERSION 1
#define HEAD "paddock"
#define CLUSTER_PREFIX "cluster "

struct saved {
    GKeyFile *file;
    int lock;
};

static const char *folder(void)
{
    return cell("%s/paddock", g_get_user_config_dir());
}

static const char *path(void)
{
    return cell("%s/clusters", folder());
}

static const char *group_of(const char *name)
{
    return cell(CLUSTER_PREFIX "%s", name);
}

/* Takes the lock, which may be -1. */
static saved *load(int lock, GError **err)
{
    g_autoptr(saved) self = g_memdup2(&(saved){ g_key_file_new(), lock }, sizeof(saved));

    if (!g_file_test(path(), G_FILE_TEST_EXISTS))
        g_key_file_set_uint64(self->file, HEAD, "version", SAVED_VERSION);
    else if (!config_load(self->file, path(), err))
        return NULL;
    uint64_t version = g_key_file_get_uint64(self->file, HEAD, "version", NULL);
    return file_check_version(path(), version, SAVED_VERSION, err) ? g_steal_pointer(&self) : NULL;
}

saved *saved_read(GError **err)
{
    return load(-1, err);
}

saved *saved_edit(GError **err)
{
    /* The file itself is replaced, so the lock is its folder's. */
    scoped_fd int lock =
        g_mkdir_with_parents(folder(), 0700) == 0 ? open(folder(), O_RDONLY | O_CLOEXEC) : -1;

    if (lock < 0 || flock(lock, LOCK_EX) < 0) {
        fail_errno(err, "open the folder %s", folder());
        return NULL;
    }
    return load(g_steal_fd(&lock), err);
}

bool saved_write(const saved *self, GError **err)
{
    g_autofree char *text = g_key_file_to_data(self->file, NULL, NULL);

    return file_replace(path(), text, -1, 0600, err);
}

void saved_free(saved *self)
{
    g_key_file_unref(self->file);
    fd_close(&self->lock);
    g_free(self);
}

char **saved_names(const saved *self)
{
    g_auto(GStrv) groups = g_key_file_get_groups(self->file, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (char **group = groups; *group; group++)
        if (g_str_has_prefix(*group, CLUSTER_PREFIX))
            g_strv_builder_add(names, *group + strlen(CLUSTER_PREFIX));
    return g_strv_builder_end(names);
}

endpoint *saved_get(const saved *self, const char *name, GError **err)
{
    g_autoptr(endpoint) found = g_new0(endpoint, 1);

    found->name = g_strdup(name);
    found->url = g_key_file_get_string(self->file, group_of(name), "url", NULL);
    found->token = g_key_file_get_string(self->file, group_of(name), "token", NULL);
    found->ca = g_key_file_get_string(self->file, group_of(name), "ca", NULL);
    if (found->url && found->token)
        return g_steal_pointer(&found);
    fail(
        err, CODE_NOT_FOUND,
        "no cluster is saved as \"%s\"; see `paddock cluster list`, or add it with `paddock login`",
        name);
    return NULL;
}

void saved_put(saved *self, const endpoint *cluster)
{
    const char *group = group_of(cluster->name);

    g_key_file_set_string(self->file, group, "url", cluster->url);
    g_key_file_set_string(self->file, group, "token", cluster->token);
    if (cluster->ca)
        g_key_file_set_string(self->file, group, "ca", cluster->ca);
}

void saved_remove(saved *self, const char *name)
{
    g_key_file_remove_group(self->file, group_of(name), NULL);
    if (g_str_equal(saved_current(self), name))
        saved_set_current(self, LOCAL_CLUSTER);
}

const char *saved_current(const saved *self)
{
    g_autofree char *name = g_key_file_get_string(self->file, HEAD, "current", NULL);

    return g_intern_string(name ?: LOCAL_CLUSTER);
}

void saved_set_current(saved *self, const char *name)
{
    g_key_file_set_string(self->file, HEAD, "current", name);
}
