#include "images/guest/files/user.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "common/loop/fiber.h"
#include "images/guest/hardening/harden.h"
#include "images/guest/profile/profile.h"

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
    bool marked = *user == '+';

    self->any_file = marked && !profile.hardened;
    return (self->user = admitted_user(user + marked, err)) &&
           (self->path = absolute_path("path", path, err));
}

void file_call_clear(file_call *self)
{
    g_clear_pointer(&self->user, account_unref);
    g_clear_pointer(&self->path, g_free);
}

struct job {
    const file_call *call;
    bool (*fn)(void *arg, GError **err);
    void *arg;
};

/* Leaving root cleared them, and going back to it restores the rest. */
static bool regain_file_rights(void)
{
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    sets[0].effective |=
        CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_CHOWN);
    return syscall(SYS_capset, &header, sets) == 0;
}

/* The C library's calls would change every thread. */
static bool run_job(void *arg, GError **err)
{
    const struct job *job = arg;
    const account *user = job->call->user;
    bool ok = (syscall(SYS_setgroups, user->groups->len, user->groups->data) == 0 &&
               syscall(SYS_setresgid, -1, user->gid, -1) == 0 &&
               syscall(SYS_setresuid, -1, user->uid, -1) == 0 &&
               (!job->call->any_file || regain_file_rights())) ||
              fail_errno(err, "take the user's rights");

    ok = ok && job->fn(job->arg, err);
    /* The groups stay, which is no matter to root. */
    if (syscall(SYS_setresuid, -1, 0, -1) < 0 || syscall(SYS_setresgid, -1, 0, -1) < 0)
        g_error("cannot give up a user's rights");
    return ok;
}

bool as_user(const file_call *call, bool (*fn)(void *arg, GError **err), void *arg, GError **err)
{
    return fiber_check(err) && fiber_offload(run_job, &(struct job){ call, fn, arg }, err);
}
