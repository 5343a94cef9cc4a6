/* The commands and files with which the CLI keeps a sandbox's checkout. */
#pragma once

#include "api/cli/client/client.h"

#define CHECKOUT "/workspace"

/* A sandbox, always by its id: a Run would create one whose name is free. */
struct guest {
    client *api;
    const char *id;
};

#define GUEST_SCRIPT(text, ...)                                                                    \
    ((const char *const[]){ "sh", "-ec", text, "sh", __VA_ARGS__, NULL })

/* Sees the command's stdout. */
typedef bool (*guest_output_fn)(const uint8_t *data, size_t size, void *arg, GError **err);

struct guest_command {
    const char *what; /* for an error, such as "the prepare script" */
    const char *const *argv;
    guest_output_fn on_output; /* may be NULL */
    void *arg;
    bool shown; /* all its output goes to stderr, and it has no time limit */
};

/* In the checkout. Any status but 0 is a failure. */
bool guest_run(const struct guest *in, const struct guest_command *command, GError **err);

/* A file of any size. Appending, which also creates, is less work for a guest than replacing. */
bool guest_write(const struct guest *in, const char *path, const void *data, size_t size,
                 bool append, GError **err);
