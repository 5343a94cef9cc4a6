#include "images/guest/base/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "common/base/marks.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool read_id(const char *word, unsigned *id)
{
    guint64 number = 0;
    bool is_number = g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX - 1, &number, NULL);

    *id = number;
    return is_number;
}

static void set_login(account *self, const char *name, const char *home)
{
    self->env = g_environ_setenv(self->env, "HOME", home, TRUE);
    self->env = g_environ_setenv(self->env, "USER", name, TRUE);
    self->env = g_environ_setenv(self->env, "LOGNAME", name, TRUE);
}

static bool find_user(account *self, const char *word)
{
    g_autoptr(FILE) file = fopen("/etc/passwd", "re");
    bool is_number = read_id(word, &self->uid);

    for (const struct passwd *entry; file && (entry = fgetpwent(file));) {
        if (is_number ? entry->pw_uid == self->uid : g_str_equal(entry->pw_name, word)) {
            self->uid = entry->pw_uid;
            self->gid = entry->pw_gid;
            set_login(self, entry->pw_name, entry->pw_dir);
            return true;
        }
    }
    if (!is_number && !g_str_equal(word, "root"))
        return false;
    set_login(self, self->uid ? word : "root", self->uid ? "/" : "/root");
    return true;
}

/* With a group named, that is the only one. */
static bool find_groups(account *self, const char *word)
{
    g_autoptr(FILE) file = fopen("/etc/group", "re");
    const char *user = g_environ_getenv(self->env, "USER");
    bool found = !word || read_id(word, &self->gid);

    for (const struct group *entry; file && (entry = fgetgrent(file));) {
        if (!word && g_strv_contains((const char *const *)entry->gr_mem, user))
            g_array_append_vals(self->groups, &entry->gr_gid, 1);
        if (!found && (found = g_str_equal(entry->gr_name, word)))
            self->gid = entry->gr_gid;
    }
    g_array_prepend_val(self->groups, self->gid);
    return found;
}

account *account_find(const char *user, GError **err)
{
    g_auto(GStrv) words = g_strsplit(*user ? user : "root", ":", 2);
    g_autoptr(account) self = g_rc_box_new0(account);

    self->groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
    /* As in Docker, "USER:" names no group. */
    if (find_user(self, words[0]) && find_groups(self, words[1] && *words[1] ? words[1] : NULL))
        return g_steal_pointer(&self);
    fail(err, CODE_INVALID_ARGUMENT,
         UNKNOWN_USER "%.64s\"; name one from its /etc/passwd, or give a uid", user);
    return NULL;
}

static void clear_account(void *arg)
{
    account *self = arg;

    g_array_unref(self->groups);
    g_strfreev(self->env);
}

account *account_ref(account *self)
{
    return g_rc_box_acquire(self);
}

void account_unref(account *self)
{
    g_rc_box_release_full(self, clear_account);
}
