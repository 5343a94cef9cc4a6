#include "common/run/request.h"

#include <string.h>

#include "common/base/defaults.h"
#include "common/base/language.h"
#include "common/base/validate.h"
#include "common/run/package.h"

#define ENSURE_MAX 100
/* Half of what Linux allows, which leaves room for the sandbox's own variables. */
#define COMMAND_MAX ((size_t)1 << 20)

/* As execve counts it. */
static size_t cost(const char *text)
{
    return strlen(text) + 1 + sizeof(char *);
}

static bool check_argument(const char *field, const char *text, size_t *total, GError **err)
{
    *total += cost(text);
    return strlen(text) < ARGUMENT_MAX ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: an argument is over Linux's limit of %zu KiB; pass it on stdin", field,
                ARGUMENT_MAX >> 10);
}

static bool check_words(const PbRunRequest *command, GError **err)
{
    size_t total = 0;

    if (!*command->language && !check_argument("cmd", command->cmd, &total, err))
        return false;
    for (size_t i = 0; i < command->n_ensure; i++)
        if (!check_argument("ensure", command->ensure[i], &total, err))
            return false;
    for (size_t i = 0; i < command->n_argv; i++)
        if (!check_argument("argv", command->argv[i], &total, err))
            return false;
    for (size_t i = 0; i < command->n_env; i++) {
        if (!env_check(command->env[i]->key, command->env[i]->value, err))
            return false;
        total += cost(command->env[i]->key) + strlen(command->env[i]->value) + 1;
    }
    return total < COMMAND_MAX ||
           fail(err, CODE_INVALID_ARGUMENT,
                "the arguments and env are over %zu MiB together; pass the data on stdin",
                COMMAND_MAX >> 20);
}

static bool check_files(const PbRunRequest *command, GError **err)
{
    bool named = !words_contain(command->read, command->n_read, "");

    for (size_t i = 0; i < command->n_write; i++)
        named &= *command->write[i]->path != '\0';
    if (!named)
        return fail(err, CODE_INVALID_ARGUMENT, "write, read: a path is empty; name a file");
    if (command->n_write > RUN_FILES_MAX || command->n_read > RUN_FILES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "write, read: there are over %d files; copy their folder instead",
                    RUN_FILES_MAX);
    return !command->n_read || !command->detach ||
           fail(err, CODE_INVALID_ARGUMENT,
                "read cannot go with detach, which does not wait for the command; read the file "
                "when it has ended");
}

bool timeout_check(double seconds, GError **err)
{
    /* Written so that NaN fails. */
    return (seconds >= 0 && seconds <= TIMEOUT_MAX_SECONDS) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "timeout: %g is not from 0 to %d seconds; 0 means no limit", seconds,
                TIMEOUT_MAX_SECONDS);
}

bool terminal_check(const char *field, const PbTerminalSize *size, GError **err)
{
    return !size || (size->rows && size->columns && MAX(size->rows, size->columns) <= UINT16_MAX) ||
           fail(err, CODE_INVALID_ARGUMENT, "%s: give rows and columns, each from 1 to %d", field,
                UINT16_MAX);
}

static bool check_manner(const PbRunRequest *command, GError **err)
{
    if (*command->language && !language_find(command->language))
        return fail(err, CODE_INVALID_ARGUMENT, "language: give one of " LANGUAGE_NAMES);
    if (*command->language && command->n_argv)
        return fail(err, CODE_INVALID_ARGUMENT, "language: give the code in cmd, and no argv");
    if (strlen(command->user) > USER_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "user: it is over %d bytes; give a name or a uid",
                    USER_MAX);
    if (strlen(command->tag) > TAG_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "tag: it is over %d bytes; shorten it", TAG_MAX);
    if (command->follow && (!command->detach || (!*command->sandbox && !*command->session)))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "follow: give detach too, and a sandbox or session");
    if (command->n_ensure > ENSURE_MAX || words_contain(command->ensure, command->n_ensure, ""))
        return fail(err, CODE_INVALID_ARGUMENT, "ensure: give up to %d lines, none of them empty",
                    ENSURE_MAX);
    return terminal_check("terminal", command->terminal, err);
}

bool command_prepare(PbRunRequest *command, GError **err)
{
    if ((*command->cmd != '\0') == (command->n_argv > 0))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "give exactly one of cmd, a shell line, and argv, a program and its arguments");
    if (command->n_argv > 0 && !*command->argv[0])
        return fail(err, CODE_INVALID_ARGUMENT, "argv: the first item is empty; name a program");
    if (command->timeout_case != PB_RUN_REQUEST_TIMEOUT_SECONDS) {
        command->timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
        command->timeout_seconds = command->detach ? 0 : DEFAULT_TIMEOUT_SECONDS;
    }
    return timeout_check(command->timeout_seconds, err) && check_manner(command, err) &&
           check_words(command, err) && packages_check(command, err) && check_files(command, err) &&
           workdir_check(command->workdir, err);
}
