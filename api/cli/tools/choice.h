/* Which host tools a command offers, and under which rules. */
#pragma once

#include "api/cli/options/command.h"
#include "api/tools/rules.h"

/* As they were typed; NULL where nothing was. With only `rules`, a path, all of its tools. */
struct tool_words {
    char **names;
    char *rules;
    char *rules_text; /* if that file has been read already */
};

/* --host-tool and --host-rules. */
extern const GOptionEntry tool_options[];

const struct tool_words *tool_words_given(void);
bool tool_words_are_empty(const struct tool_words *words);

/* Reads the rules, and fails unless they have each name. Needs no cluster. */
bool tool_words_check(const struct tool_words *words, GError **err);

/* The same, for the repository at that folder. NULL is this one, and its branch. */
tool_rules *tool_words_read(const struct tool_words *words, const char *folder, const char *branch,
                            GError **err);
