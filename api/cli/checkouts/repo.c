#include "api/cli/checkouts/repo.h"

#include <ftw.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "api/cli/base/place.h"
#include "api/cli/base/print.h"
#include "common/base/fd.h"
#include "common/loop/io.h"

#define CONFINED_MEMORY ((rlim_t)2 << 30)
#define CONFINED_SECONDS 300
#define CONFINED_OUTPUT ((size_t)128 << 20)
#define COMPLAINT_MAX 1024
#define PIECE_BYTES ((size_t)64 << 10)
#define MARK_LENGTH 12

/* Each of these could start a program, which a task may have written. */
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

static char **make_argv(const repo *self, const struct git_call *call)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, "git", "-C", call->folder ?: self->top, "--no-pager",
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
    /* A partial clone would ask its remote for whatever the stranger names. */
    return call->confined ? g_environ_setenv(env, "GIT_ALLOW_PROTOCOL", "none", TRUE) : env;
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
        /* A NUL in a patch would hide all that follows it. */
        for (size_t i = 0; i < size; i++)
            if (!piece[i])
                piece[i] = '?';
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

static bool run_to_end(const repo *self, struct git_call *call, GString *output, GError **err)
{
    g_auto(GStrv) argv = make_argv(self, call);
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

char *git_run(const repo *self, struct git_call *call, GError **err)
{
    g_autoptr(GString) output = g_string_new(NULL);

    if (!run_to_end(self, call, output, err))
        return NULL;
    if (output->len && output->str[output->len - 1] == '\n')
        g_string_truncate(output, output->len - 1);
    return g_string_free(g_steal_pointer(&output), FALSE);
}

bool git_do(const repo *self, struct git_call *call, GError **err)
{
    g_autofree char *output = git_run(self, call, err);

    return output != NULL;
}

char *git_next_line(char **rest)
{
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}

repo *repo_find(GError **err)
{
    g_autofree char *answer = git_ask(
        &(repo){ .top = "." }, err, "rev-parse", "--path-format=absolute", "--show-toplevel",
        "--git-common-dir", "--git-path", "objects", "--show-object-format");

    if (!answer) {
        fail_within(err, "tasks and projects need a git working tree; move into one: ");
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    if (g_strv_length(lines) != 4) {
        fail(err, CODE_FAILED_PRECONDITION,
             "git does not say where the repository is; use git 2.38 or later, in a folder with no "
             "newline in its path");
        return NULL;
    }
    repo found = { g_strdup(lines[0]), g_strdup(lines[1]), g_strdup(lines[2]), g_strdup(lines[3]) };
    return g_memdup2(&found, sizeof found);
}

void repo_free(repo *self)
{
    g_free(self->top);
    g_free(self->store);
    g_free(self->objects);
    g_free(self->format);
    g_free(self);
}

const char *repo_mark(const repo *self)
{
    g_autofree char *digest = place_digest(self->store);

    return cell("%.*s", MARK_LENGTH, digest);
}

bool git_is_id(const repo *self, const char *text)
{
    size_t length = g_str_equal(self->format, "sha1") ? 40 : 64;

    return strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

char *git_keep_present(const repo *self, const char *const *ids, size_t count, const char *prefix,
                       GError **err)
{
    g_autoptr(GString) asked = g_string_new(NULL);
    g_autoptr(GString) kept = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        if (ids[i])
            g_string_append_printf(asked, "%s\n", ids[i]);
    g_autofree char *answer = git_run(
        self,
        &(struct git_call){ GIT_WORDS("cat-file", "--batch-check=%(objectname) %(objecttype)"),
                            .input = asked->str },
        err);
    if (!answer)
        return NULL;
    for (char *rest = answer, *line; (line = git_next_line(&rest));)
        if (g_str_has_suffix(line, " commit"))
            g_string_append_printf(kept, "%s%s\n", prefix, strsep(&line, " "));
    return g_string_free(g_steal_pointer(&kept), FALSE);
}

bool git_is_ancestor(const repo *self, const char *older, const char *newer, bool *answer,
                     GError **err)
{
    struct git_call call = { GIT_WORDS("merge-base", "--is-ancestor", older, newer),
                             .may_deny = true };
    bool ok = git_do(self, &call, err);

    *answer = !call.denied;
    return ok;
}

scratch *scratch_new(const repo *self, GError **err)
{
    /* git gc removes what has this prefix, should we die first. */
    g_autofree char *path = g_build_filename(self->objects, "tmp_objdir-paddock-XXXXXX", NULL);

    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    fail_errno(err, "make a folder in %s", self->objects);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    return remove(path);
}

void scratch_remove(scratch *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_free(path);
}
