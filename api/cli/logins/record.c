#include "api/cli/logins/record.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "api/cli/base/text_file.h"
#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/validate.h"
#include "common/tree/path.h"

#define RECORD_VERSION 1
#define LOCK_POLL_MS 50
#define LOCK_WAIT_MS 60000

const account *account_find(GError **err)
{
    static account found;

    if (found.place)
        return &found;
    found.api = found.api ?: client_find(err);
    g_autoptr(PbKey) key = found.api
                               ? client_call_paced(found.api, METHOD_WHO_AM_I,
                                                   &(PbWhoAmIRequest)PB_INIT(WhoAmIRequest), err)
                               : NULL;
    if (!key)
        return NULL;
    g_autofree char *both = g_strconcat(key->tenant, " ", client_cluster(found.api), NULL);
    found.place = found.place ?: g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    found.is_admin = key->role >= PB_ROLE_ADMIN;
    return &found;
}

static char *folder_of(const char *name)
{
    return g_build_filename(g_get_user_config_dir(), "paddock", "logins", name, NULL);
}

static bool is_grant_name(const char *name)
{
    return is_name(name, "._-") && strlen(name) <= NAME_LENGTH_MAX;
}

bool login_may_exist(const char *name)
{
    g_autofree char *folder = folder_of(name);

    return (!name || is_grant_name(name)) && access(folder, F_OK) == 0;
}

GPtrArray *login_names(void)
{
    g_autofree char *folder = folder_of(NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (is_grant_name(name))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

static record *login_new(const account *who, const char *name, GError **err)
{
    g_autofree char *folder = folder_of(name);

    if (is_grant_name(name))
        return g_memdup2(&(record){ name, g_build_filename(folder, who->place, NULL), NULL, -1 },
                         sizeof(record));
    fail(err, CODE_INVALID_ARGUMENT,
         "\"%.80s\" is not a grant's name; use up to %d letters, digits, '.', '_' and '-'", name,
         NAME_LENGTH_MAX);
    return NULL;
}

static bool load(record *self, GError **err)
{
    scoped_fd int fd = open(self->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT || fail_errno(err, "read %s", self->path);
    self->login = web_object_in(fd);
    if (!text_of(self->login, "url") || !text_of(self->login, "token_endpoint") ||
        !text_of(self->login, "client_id"))
        return fail(err, CODE_DATA_LOSS, "%s is damaged; delete it, and log in again", self->path);
    return file_check_version(self->path,
                              json_integer_value(json_object_get(self->login, "version")),
                              RECORD_VERSION, err);
}

record *login_read(const account *who, const char *name, GError **err)
{
    g_autoptr(record) self = login_new(who, name, err);

    return self && load(self, err) ? g_steal_pointer(&self) : NULL;
}

/* Whoever held it before may have deleted it. */
static bool lock(record *self, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(LOCK_WAIT_MS);
    g_autofree char *folder = folder_of(self->name);
    g_autofree char *path = g_strconcat(self->path, ".lock", NULL);
    struct stat status;

    do {
        fd_close(&self->lock);
        if (g_mkdir_with_parents(folder, 0700) < 0 ||
            (self->lock = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) < 0)
            return fail_errno(err, "open %s", path);
        if (flock(self->lock, LOCK_EX | LOCK_NB) == 0 && fstat(self->lock, &status) == 0 &&
            status.st_nlink)
            return true;
    } while (fiber_sleep(LOCK_POLL_MS, NULL));
    return fail(err, CODE_ABORTED, "another paddock is refreshing the login %s; try again",
                self->name);
}

static bool clear_reply(record *self, GError **err)
{
    return ftruncate(self->lock, 0) == 0 || fail_errno(err, "write beside %s", self->path);
}

/* A reply that is still there was never saved, and the token before it is spent. */
static bool recover(record *self, GError **err)
{
    g_autoptr(json_t) reply = web_object_in(self->lock);

    if (!self->login || !text_of(reply, "refresh_token"))
        return clear_reply(self, err);
    json_object_set(self->login, "refresh_token", json_object_get(reply, "refresh_token"));
    return login_save(self, err);
}

record *login_edit(const account *who, const char *name, GError **err)
{
    g_autoptr(record) self = login_new(who, name, err);

    return self && lock(self, err) && load(self, err) && recover(self, err) ? g_steal_pointer(&self)
                                                                            : NULL;
}

bool login_save(record *self, GError **err)
{
    json_object_set_new(self->login, "version", json_integer(RECORD_VERSION));
    g_autofree char *text = json_dumps(self->login, JSON_INDENT(2));

    return file_replace(self->path, text, -1, 0600, err) && clear_reply(self, err);
}

bool login_delete(record *self, GError **err)
{
    g_autofree char *folder = folder_of(self->name), *all = folder_of(NULL);

    if (unlink(self->path) < 0)
        return fail_errno(err, "delete %s", self->path);
    unlink(cell("%s.lock", self->path));
    /* These fail while other logins are in them. */
    rmdir(folder);
    rmdir(all);
    return true;
}

void login_free(record *self)
{
    g_free(self->path);
    json_decref(self->login);
    fd_close(&self->lock);
    g_free(self);
}
