#include "nodeagent/gateway/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "nodeagent/gateway/resolver.h"
#include "nodeagent/host/view.h"

#define NEW_ROOT RUN_DIR

static const char allowed_calls[] =
    "accept4 bind brk clock_gettime clock_nanosleep close connect dup epoll_create1 epoll_ctl "
    "epoll_pwait epoll_wait eventfd2 exit exit_group fcntl fstat futex getdents64 getegid geteuid "
    "getgid getpeername getpid getrandom getsockname getsockopt gettid gettimeofday getuid lseek "
    "madvise mmap mprotect mremap munmap newfstatat pipe2 poll ppoll read readv recvfrom recvmsg "
    "restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_yield sendmsg sendto "
    "set_robust_list setsockopt shutdown sigaltstack splice stat statx sysinfo time uname write "
    "writev";

static const struct {
    int call;
    struct scmp_arg_cmp condition;
} allowed_uses[] = {
    { SCMP_SYS(openat), { 2, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY } },
    { SCMP_SYS(socket), { 0, SCMP_CMP_EQ, AF_INET } },
    /* The host's DNS servers may need it. */
    { SCMP_SYS(socket), { 0, SCMP_CMP_EQ, AF_INET6 } },
    { SCMP_SYS(ioctl), { 1, SCMP_CMP_EQ, FIONBIO } },
    { SCMP_SYS(ioctl), { 1, SCMP_CMP_EQ, FIONREAD } },
    { SCMP_SYS(ioctl), { 1, SCMP_CMP_EQ, TIOCOUTQ } },
    { SCMP_SYS(clone), { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD } },
};

static bool show_folder(const char *folder)
{
    g_autofree char *target = g_strconcat(".", folder, NULL);

    return g_mkdir_with_parents(target, 0755) == 0 &&
           mount(folder, target, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* The file is often a link into /run, to one that is replaced whenever it changes. */
static bool show_resolver(void)
{
    g_autofree char *file = realpath(RESOLV_CONF, NULL);
    g_autofree char *folder = g_path_get_dirname(file ?: RESOLV_CONF);

    return g_str_has_prefix(folder, "/etc") || show_folder(folder);
}

static bool leave_file_system(GError **err)
{
    umask(022);
    return (unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
            mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
            mount("gateway", NEW_ROOT, "tmpfs", MS_NOSUID | MS_NOEXEC, "mode=755,size=64k") == 0 &&
            chdir(NEW_ROOT) == 0 && show_folder("/etc") && show_folder("/usr") && show_resolver() &&
            /* Without it, c-ares 1.18 would give its queries ids that can be guessed. */
            mkdir("dev", 0755) == 0 && mknod("dev/urandom", S_IFCHR | 0444, makedev(1, 9)) == 0 &&
            syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
            chdir("/") == 0) ||
           fail_errno(err, "leave the host's file system");
}

static bool become(uid_t uid, GError **err)
{
    pid_t node = getppid();

    /* A change of uid forgets the signal. It holds tenants' secrets, so it leaves no core. */
    return (setgroups(0, NULL) == 0 && setresgid(uid, uid, uid) == 0 &&
            setresuid(uid, uid, uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
            prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == node) ||
           fail_errno(err, "become uid %u", uid);
}

/* The rest fail as if the kernel lacked them, which libraries know how to do without. */
static bool filter_calls(GError **err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    g_auto(GStrv) names = g_strsplit(allowed_calls, " ", -1);
    int status = filter ? 0 : -ENOMEM;

    for (char **name = names; status == 0 && *name; name++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
    for (size_t i = 0; status == 0 && i < G_N_ELEMENTS(allowed_uses); i++)
        status = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, allowed_uses[i].call, 1,
                                        &allowed_uses[i].condition);
    /* For abort. */
    if (status == 0)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
                                  SCMP_A0(SCMP_CMP_EQ, getpid()));
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    errno = -status;
    return status == 0 || fail_errno(err, "filter system calls");
}

bool confine(uid_t uid, GError **err)
{
    return leave_file_system(err) && become(uid, err) && filter_calls(err);
}
