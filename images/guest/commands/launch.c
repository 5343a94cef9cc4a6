#include "images/guest/commands/launch.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <termios.h>

#include "common/base/fd.h"
#include "common/base/language.h"
#include "images/guest/base/handlers.h"
#include "images/guest/hardening/harden.h"
#include "images/guest/profile/profile.h"

/* The user owns it, so that /dev/stdout and its like can be opened. */
static void give(int fd, const account *user)
{
    (void)!fchown(fd, user->uid, user->gid);
}

static bool make_pipes(struct wiring *wiring, struct process_spec *spec, GError **err)
{
    for (int fd = 0; fd < 3; fd++) {
        int child = fd == STDIN_FILENO ? 0 : 1;
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
            return fail_errno(err, "make a pipe");
        spec->stdio[fd] = ends[child];
        give(ends[child], spec->user);
        if (!(wiring->stdio[fd] = io_new(ends[!child], err)))
            return false;
    }
    return true;
}

bool wiring_resize(const struct wiring *self, const PbTerminalSize *size, GError **err)
{
    if (self->terminal < 0)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "resize: the process has no terminal; start it with `paddock shell`");
    return ioctl(self->terminal, TIOCSWINSZ, &(struct winsize){ size->rows, size->columns }) == 0 ||
           fail_errno(err, "resize the terminal");
}

static bool make_terminal(struct wiring *wiring, struct process_spec *spec,
                          const PbTerminalSize *size, GError **err)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    scoped_fd int master = open("/dev/pts/ptmx", flags);
    struct termios modes;

    if (master < 0 || unlockpt(master) < 0 ||
        (wiring->terminal = ioctl(master, TIOCGPTPEER, flags)) < 0 ||
        tcgetattr(wiring->terminal, &modes) < 0)
        return fail_errno(err, "make a terminal");
    modes.c_iflag |= IUTF8;
    tcsetattr(wiring->terminal, TCSANOW, &modes);
    give(wiring->terminal, spec->user);
    spec->terminal = true;
    for (int fd = 0; fd < 3; fd++)
        spec->stdio[fd] = fcntl(wiring->terminal, F_DUPFD_CLOEXEC, 0);
    for (int fd = 0; fd < 2; fd++)
        if (!(wiring->stdio[fd] = io_new(fcntl(master, F_DUPFD_CLOEXEC, 0), err)))
            return false;
    return wiring_resize(wiring, size, err);
}

void wiring_clear(struct wiring *self)
{
    for (int fd = 0; fd < 3; fd++)
        g_clear_pointer(&self->stdio[fd], io_close);
    fd_close(&self->terminal);
}

static char **environment(const PbRunRequest *request, const account *user)
{
    char **env = profile_env(user);

    if (request->terminal)
        env = g_environ_setenv(env, "TERM", "xterm-256color", FALSE);
    for (size_t i = 0; i < request->n_env; i++)
        env = g_environ_setenv(env, request->env[i]->key, request->env[i]->value, TRUE);
    return env;
}

/* Only the array is the caller's to free. */
static char **arguments(const PbRunRequest *request)
{
    const struct language *language = language_find(request->language);
    char *shell[] = { "/bin/sh", "-c", "--", request->cmd, NULL };

    if (language)
        return g_memdup2(language->argv, sizeof language->argv);
    if (!request->n_argv)
        return g_memdup2(shell, sizeof shell);
    char **argv = g_new0(char *, request->n_argv + 1);
    return memcpy(argv, request->argv, request->n_argv * sizeof *argv);
}

static bool hold_code(const char *code, int *fd, GError **err)
{
    ssize_t size = (ssize_t)strlen(code);

    *fd = memfd_create("code", MFD_CLOEXEC);
    /* Read-only, or a hardened sandbox could fill it with a program and run that. */
    return (*fd >= 0 && pwrite(*fd, code, size, 0) == size && fchmod(*fd, 0444) == 0) ||
           fail_errno(err, "hold the code");
}

process *launch_with(const PbRunRequest *request, int extra, struct wiring *wiring, GError **err)
{
    g_autoptr(account) user = admitted_user(request->user, err);

    *wiring = (struct wiring){ .terminal = -1 };
    if (!user)
        return NULL;
    g_autofree char **argv = arguments(request);
    g_auto(GStrv) env = environment(request, user);
    g_autofree char *workdir = g_build_filename(
        g_path_is_absolute(request->workdir) ? "/" : profile.workdir, request->workdir, NULL);
    struct process_spec spec = { argv, env, workdir, user, { -1, -1, -1 }, .code = extra };
    bool wired = request->terminal ? make_terminal(wiring, &spec, request->terminal, err)
                                   : make_pipes(wiring, &spec, err);
    process *started = wired ? process_start(&spec, err) : NULL;

    for (int fd = 0; fd < 3; fd++)
        fd_close(&spec.stdio[fd]);
    return started;
}

process *launch(const PbRunRequest *request, struct wiring *wiring, GError **err)
{
    scoped_fd int code = -1;

    *wiring = (struct wiring){ .terminal = -1 };
    if (*request->language && !hold_code(request->cmd, &code, err))
        return NULL;
    return launch_with(request, code, wiring, err);
}

bool serve_check_user(const PbCheckUserRequest *request, PbNothing *response, GError **err)
{
    g_autoptr(account) user = admitted_user(request->user, err);

    return user != NULL;
}
