#include "common/run/request.h"

#include <string.h>

#include "common/base/defaults.h"
#include "common/base/validate.h"
#include "common/run/package.h"

#define TIMEOUT_MAX_SECONDS (30 * 24 * 3600)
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

    if (!check_argument("cmd", command->cmd, &total, err))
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

bool command_prepare(PbRunRequest *command, GError **err)
{
    if ((*command->cmd != '\0') == (command->n_argv > 0))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "give exactly one of cmd, a shell line, and argv, a program and its arguments");
    if (command->n_argv > 0 && !*command->argv[0])
        return fail(err, CODE_INVALID_ARGUMENT, "argv: the first item is empty; name a program");
    if (command->timeout_case != PB_RUN_REQUEST_TIMEOUT_SECONDS) {
        command->timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
        command->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    }
    /* Written so that NaN fails. */
    if (!(command->timeout_seconds >= 0 && command->timeout_seconds <= TIMEOUT_MAX_SECONDS))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "timeout: %g is not from 0 to %d seconds; 0 means no limit",
                    command->timeout_seconds, TIMEOUT_MAX_SECONDS);
    return check_words(command, err) && packages_check(command, err) && check_files(command, err) &&
           workdir_check(command->workdir, err);
}
