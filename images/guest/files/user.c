#include "images/guest/files/user.h"

#include <sys/syscall.h>

#include "common/loop/fiber.h"
#include "images/guest/claim.h"

char *absolute_path(const char *field, const char *path, GError **err)
{
    if (strlen(path) < PATH_MAX)
        return *path == '/' ? g_strdup(path) : g_build_filename(profile.workdir, path, NULL);
    fail(err, CODE_INVALID_ARGUMENT, "%s: it is over Linux's limit of %d bytes", field,
         PATH_MAX - 1);
    return NULL;
}

bool file_call_begin(file_call *self, const char *user, const char *path, GError **err)
{
    return (self->user = profile_user(user, err)) &&
           (self->path = absolute_path("path", path, err));
}

void file_call_clear(file_call *self)
{
    g_clear_pointer(&self->user, account_unref);
    g_clear_pointer(&self->path, g_free);
}

struct job {
    const account *user;
    bool (*fn)(void *arg, GError **err);
    void *arg;
};

/* The C library's calls would change every thread. */
static bool run_job(void *arg, GError **err)
{
    const struct job *job = arg;
    const account *user = job->user;
    bool ok = (syscall(SYS_setgroups, user->groups->len, user->groups->data) == 0 &&
               syscall(SYS_setresgid, -1, user->gid, -1) == 0 &&
               syscall(SYS_setresuid, -1, user->uid, -1) == 0) ||
              fail_errno(err, "take the user's rights");

    ok = ok && job->fn(job->arg, err);
    /* The groups stay, which is no matter to root. */
    if (syscall(SYS_setresuid, -1, 0, -1) < 0 || syscall(SYS_setresgid, -1, 0, -1) < 0)
        g_error("cannot give up a user's rights");
    return ok;
}

bool as_user(const file_call *call, bool (*fn)(void *arg, GError **err), void *arg, GError **err)
{
    return fiber_check(err) && fiber_offload(run_job, &(struct job){ call->user, fn, arg }, err);
}
