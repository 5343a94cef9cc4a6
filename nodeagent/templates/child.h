/* The programs that make templates. Each has a pid namespace, so that nothing outlives it. */
#pragma once

#include "nodeagent/templates/make.h"

struct child {
    const char *const *argv; /* the first is the name of a program beside the node's own */
    char **env;
    int input; /* its stdin */
    int extra; /* its descriptor 3, unless -1 */
    /* Each line of its stdout and stderr, made printable. */
    template_progress_fn on_line;
    /* Called twice a second, unless NULL. If it fails, so does the run. */
    bool (*watch)(void *arg, GError **err);
    void *arg;
};

/* Gives the status of waitpid. It is killed if the fiber is cancelled. */
bool child_run(const struct child *spec, int *status, GError **err);
