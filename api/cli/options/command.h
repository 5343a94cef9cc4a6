/* The tree of commands that dispatch, help and completion all read. */
#pragma once

#include "common/base/command.h"

#define EXIT_SIGNAL(number) (EXIT_SIGNAL_BASE + (number))

#define NOTHING_TO_CHANGE(command) "no change was given; see `paddock " command " --help`"

/* GLib would convert a STRING from the locale's encoding; a FILENAME stays as it was typed. */
/* clang-format off */
#define OPTION_TEXT(name, to, value, help) { name, 0, 0, G_OPTION_ARG_FILENAME, to, help, value }
#define OPTION_LIST(name, to, value, help) \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, to, help, value }
#define OPTION_FLAG(name, to, help) { name, 0, 0, G_OPTION_ARG_NONE, to, help, NULL }
/* clang-format on */

struct invocation {
    char **argv;         /* as main received it */
    const char *operand; /* NULL if there is none */
    const char *second;  /* the next operand, likewise */
    char **rest;         /* the words after "--", or NULL */
    bool json;
    int status; /* the exit status, if the command succeeds */
};

/* A group has `commands`, and may have a `run` for when none of them is named. */
struct command {
    const char *name;
    const char *summary;
    const char *usage; /* what follows the name */
    const char *example;
    const GOptionEntry *options[16]; /* each ends with a row of zeros */
    bool takes_operand;
    bool takes_second;
    const char *operand_kind; /* for completion, as an option's value is named: "TENANT" */
    bool takes_rest;
    bool no_cluster; /* it acts on this machine alone, and so refuses --cluster */
    bool (*run)(struct invocation *call, GError **err);
    const struct command *const *commands; /* ends with NULL */
};

#define COMMANDS(...) ((const struct command *const[]){ __VA_ARGS__, NULL })

extern const struct command paddock_command;

/* NULL if the group has none of that name. */
const struct command *command_find(const struct command *group, const char *name);

/* Its own options, then those that every command takes. Ends with a row of zeros. */
GOptionEntry *command_options(const struct command *command);

bool option_is_given(const GOptionEntry *option);

bool command_dispatch(char **argv, int *status, GError **err);

/* The operand of a command that needs one. `what` is such as "tenant". */
char *command_operand(const struct invocation *call, const char *what, GError **err);
