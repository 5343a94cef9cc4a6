/* The rules under which a sandbox may run commands on this machine. docs/host-tools.md has them. */
#pragma once

#include "common/policy/pattern.h"

extern const char shipped_tool_rules[];

/* What {branch} and {remote} stand for. A rule that needs one that is NULL does not apply. */
struct tool_scope {
    const char *branch;
    char **remotes;
};

/* One that is a flag has no `value`. The first of its names is the one that is passed. */
struct tool_option {
    char **names;
    pattern *value;
};

struct tool_operand {
    pattern *match;
    char *otherwise, *pass; /* either may be NULL */
};

/* One form of command line that is allowed. */
struct tool_form {
    char **commands; /* each is the words that it may start with, parted by spaces */
    GArray *options, *operands;
    pattern *more; /* or NULL */
    char **added;
    bool names_branch;
    const char *lacks; /* why it does not apply here, or NULL */
};

struct tool_denial {
    pattern *match;
    const char *message;
};

struct tool {
    const char *name;
    char **program, **subcommands;
    const yml *env; /* a map of text, or NULL */
    GArray *denials, *forms;
};

typedef struct tool_rules {
    GArray *tools;
    yml *source;
} tool_rules;

/* Fails with the line and the cause. */
tool_rules *tool_rules_read(const char *text, const struct tool_scope *scope, GError **err);
void tool_rules_free(tool_rules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tool_rules, tool_rules_free)

const struct tool *tool_rules_find(const tool_rules *self, const char *name);

/*
 * The whole command to run for a sandbox's arguments, or PERMISSION_DENIED. It is written anew from
 * the form that they fit, so the program cannot read them in another way.
 */
GStrv tool_permit(const struct tool *self, char *const *words, size_t count, bool *names_branch,
                  GError **err);
