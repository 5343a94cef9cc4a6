#include "api/cli/client/home.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/program.h"

#define DEFAULT_HOME "/var/lib/paddock/local"

const char *home_folder(void)
{
    static char *folder;

    if (!folder)
        folder = g_canonicalize_filename(variable("PADDOCK_HOME") ?: DEFAULT_HOME, NULL);
    return folder;
}

bool home_is_default(void)
{
    return g_str_equal(home_folder(), DEFAULT_HOME);
}

const char *home_up_hint(void)
{
    return home_is_default() ? "`sudo paddock up`"
                             : "`paddock up` (`sudo paddock up` would drop PADDOCK_HOME)";
}

char *home_path(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *inner = g_strdup_vprintf(format, args);
    va_end(args);
    return g_build_filename(home_folder(), "cluster", inner, NULL);
}

bool home_program_run(const char *name, const char *option, const char *value, GError **err)
{
    g_autofree char *program = program_path(name);
    g_autofree char *complaint = NULL;
    int status;

    if (!g_file_test(program, G_FILE_TEST_EXISTS))
        return fail(err, CODE_NOT_FOUND, "%s is not installed", program);
    if (!g_spawn_sync(NULL, (char *[]){ program, (char *)option, (char *)value, NULL },
                      (char *[]){ NULL }, 0, NULL, NULL, NULL, &complaint, &status, err))
        return false;
    return status == 0 || fail(err, CODE_FAILED_PRECONDITION, "%s", g_strchomp(complaint));
}

bool home_exists(void)
{
    g_autofree char *path = home_path(".");

    return access(path, F_OK) == 0 || errno == EACCES;
}

bool home_become_root(char **argv, GError **err)
{
    if (geteuid() == 0)
        return true;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *self = program_path("paddock");
    g_autofree char *home = g_strconcat("PADDOCK_HOME=", home_folder(), NULL);
    g_autofree char *images = g_strconcat("PADDOCK_IMAGES=", g_getenv("PADDOCK_IMAGES"), NULL);

    g_strv_builder_add_many(builder, "sudo", home, images, self, NULL);
    g_strv_builder_addv(builder, (const char **)argv + 1);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    execvp(*command, command);
    return fail(err, CODE_PERMISSION_DENIED,
                "this needs root, and sudo did not start (%s); run it as root", g_strerror(errno));
}

bool home_enter(GError **err)
{
    g_autofree char *path = g_build_filename(home_folder(), "cluster", NULL);
    scoped_fd int folder = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (folder < 0 || fstat(folder, &status) < 0)
        return fail_errno(err, "open %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != 0 || status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(err, CODE_PERMISSION_DENIED,
                    "%s is not a folder that only root can change; move it away, or set another "
                    "PADDOCK_HOME",
                    path);
    return fchdir(folder) == 0 || fail_errno(err, "enter %s", path);
}

static bool make_folder(const char *path, int mode, GError **err)
{
    return g_mkdir_with_parents(path, mode) == 0 || fail_errno(err, "make the folder %s", path);
}

bool home_lock(GError **err)
{
    static const char *const private[] = { "config", "identities", "logs", "etcd", "nodes" };
    g_autofree char *path = g_build_filename(home_folder(), "cluster", NULL);

    if (!g_utf8_validate(path, -1, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "PADDOCK_HOME is not UTF-8 text; choose another");
    umask(022);
    if (!make_folder(path, 0755, err) || !home_enter(err) || !make_folder("run", 0755, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(private); i++)
        if (!make_folder(private[i], 0700, err))
            return false;
    int lock = open("lock", O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    if (lock < 0)
        return fail_errno(err, "open %s/lock", path);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    say("waiting for another `paddock up` or `paddock down`");
    return flock(lock, LOCK_EX) == 0 || fail_errno(err, "lock %s/lock", path);
}

bool home_publish_client(const char *text, uid_t owner, GError **err)
{
    /* It changes hands where only root can reach it; rename follows no link in the home. */
    static const char draft[] = "config/" CLIENT_FILE;

    if (!file_replace(draft, text, -1, 0600, err))
        return false;
    return (chown(draft, owner, -1) == 0 && rename(draft, "../" CLIENT_FILE) == 0) ||
           fail_errno(err, "write %s/" CLIENT_FILE, home_folder());
}

void home_withdraw_client(void)
{
    unlink("../" CLIENT_FILE);
}
