#include "api/git/git.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/base/fd.h"
#include "common/loop/io.h"

#define CONFINED_MEMORY ((rlim_t)2 << 30)
#define CONFINED_SECONDS 300
#define CONFINED_OUTPUT ((size_t)128 << 20)
#define COMPLAINT_MAX 1024
#define PIECE_BYTES ((size_t)64 << 10)

/* Each of these could start a program, which a sandbox may have written. */
static const char *const quiet_settings[] = {
    "core.hooksPath=/dev/null",     "core.fsmonitor=",         "gc.auto=0",
    "maintenance.auto=false",       "submodule.recurse=false", "core.quotePath=false",
    "safe.bareRepository=explicit",
};

/* As a hook of the user's own has them, they would lead to some other files. */
static const char *const misleading_variables[] = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
};

static char **make_argv(const struct git_call *call)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, "git", "-C", call->folder ?: ".", "--no-pager",
                            "--no-replace-objects", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(quiet_settings); i++)
        g_strv_builder_add_many(argv, "-c", quiet_settings[i], NULL);
    g_strv_builder_addv(argv, (const char **)call->words);
    return g_strv_builder_end(argv);
}

static char **make_env(const struct git_call *call)
{
    char **env = g_get_environ();

    for (size_t i = 0; i < G_N_ELEMENTS(misleading_variables); i++)
        env = g_environ_unsetenv(env, misleading_variables[i]);
    for (const char *const *each = call->env; each && *each; each += 2)
        env = g_environ_setenv(env, each[0], each[1], TRUE);
    /* A fetch starts ssh or a helper, and asks for whatever a stranger has named. */
    return call->may_fetch ? env : g_environ_setenv(env, "GIT_ALLOW_PROTOCOL", "none", TRUE);
}

static void confine(void *unused)
{
    setrlimit(RLIMIT_DATA, &(struct rlimit){ CONFINED_MEMORY, CONFINED_MEMORY });
    setrlimit(RLIMIT_CPU, &(struct rlimit){ CONFINED_SECONDS, CONFINED_SECONDS });
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static int file_holding(const char *text)
{
    scoped_fd int fd = memfd_create("git", MFD_CLOEXEC);

    return fd >= 0 && pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text) ? g_steal_fd(&fd)
                                                                                 : -1;
}

static bool read_output(int fd, const struct git_call *call, GString *output, GError **err)
{
    g_autoptr(io) pipe = io_new(fd, err);
    g_autofree char *piece = g_malloc(PIECE_BYTES);

    for (size_t size = PIECE_BYTES; pipe && io_read(pipe, piece, &size, err); size = PIECE_BYTES) {
        if (!size)
            return true;
        g_string_append_len(output, piece, (ssize_t)size);
        if (call->confined && output->len > CONFINED_OUTPUT)
            return fail(err, CODE_RESOURCE_EXHAUSTED, "git %s says over %zu MiB about it",
                        *call->words, CONFINED_OUTPUT >> 20);
    }
    return false;
}

static bool complain(const struct git_call *call, int complaints, int status, GError **err)
{
    char said[COMPLAINT_MAX + 1] = "";

    if (WIFSIGNALED(status) || pread(complaints, said, COMPLAINT_MAX, 0) <= 0)
        return fail(err, CODE_ABORTED, "git %s ended with %s %d", *call->words,
                    WIFSIGNALED(status) ? "signal" : "status",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    g_autofree char *text = g_utf8_make_valid(g_strchomp(g_strdelimit(said, "\n\t", ' ')), -1);
    return fail(err, CODE_FAILED_PRECONDITION, "git %s: %s", *call->words, text);
}

static bool run_to_end(struct git_call *call, GString *output, GError **err)
{
    g_auto(GStrv) argv = make_argv(call);
    g_auto(GStrv) env = make_env(call);
    g_autoptr(GError) error = NULL;
    scoped_fd int input = file_holding(call->input ?: "");
    scoped_fd int complaints = file_holding("");
    int pipe = -1, status = 0;
    GPid pid;

    if (input < 0 || complaints < 0)
        return fail_errno(err, "prepare to run git");
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char **)argv, (const char **)env,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
            call->confined ? confine : NULL, NULL, call->input_fd ?: input, -1, complaints, NULL,
            NULL, 0, &pid, NULL, call->shown ? NULL : &pipe, NULL, &error))
        return fail(err, CODE_FAILED_PRECONDITION, "%s; install git 2.38 or later", error->message);
    bool ok = call->shown || read_output(pipe, call, output, err);
    if (!ok)
        kill(pid, SIGTERM);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    call->denied = call->may_deny && WIFEXITED(status) && WEXITSTATUS(status) == 1;
    bool reader_left = call->shown && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE;
    return ok &&
           (!status || call->denied || reader_left || complain(call, complaints, status, err));
}

GString *git_bytes(struct git_call *call, GError **err)
{
    g_autoptr(GString) output = g_string_new(NULL);

    return run_to_end(call, output, err) ? g_steal_pointer(&output) : NULL;
}

char *git_text(struct git_call *call, GError **err)
{
    GString *output = git_bytes(call, err);

    if (!output)
        return NULL;
    /* A NUL in a patch would hide all that follows it. */
    for (size_t i = 0; i < output->len; i++)
        if (!output->str[i])
            output->str[i] = '?';
    if (output->len && output->str[output->len - 1] == '\n')
        g_string_truncate(output, output->len - 1);
    return g_string_free(output, FALSE);
}

char *git_next_line(char **rest)
{
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}
