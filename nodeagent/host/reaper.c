#include "nodeagent/host/reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static G_NORETURN void reap(pid_t child, const sigset_t *signals)
{
    for (;;) {
        int number = sigwaitinfo(signals, NULL);
        int status;

        if (number == SIGTERM || number == SIGINT)
            kill(child, number);
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == child)
                _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
    }
}

bool reaper_start(GError **err)
{
    pid_t parent = getpid();
    sigset_t signals;
    sigset_t before;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : fork();
    if (child < 0)
        return fail_errno(err, "start the reaper");
    if (child > 0)
        reap(child, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return fail(err, CODE_ABORTED, "the reaper has ended");
    return true;
}
