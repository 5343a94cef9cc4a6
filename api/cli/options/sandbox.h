/* The options that several commands share: which sandbox, and what it is made with. */
#pragma once

#include "api/cli/options/command.h"
#include "api/cli/options/recipe.h"

/* --name and --explain. */
extern const GOptionEntry name_options[];
extern const GOptionEntry explain_options[];

/* The parts of a recipe. */
extern const GOptionEntry settings_options[];    /* --template, the sizes and --node-label */
extern const GOptionEntry environment_options[]; /* --env and --workdir */
extern const GOptionEntry network_options[];     /* --network, --allow and --deny */
extern const GOptionEntry profile_options[];
extern const GOptionEntry timer_options[];
extern const GOptionEntry label_options[];

/* --remove-label, --label where it selects sandboxes, and --wait. */
extern const GOptionEntry unlabel_options[];
extern const GOptionEntry filter_options[];
extern const GOptionEntry wait_options[];

/* Sets *target to --name or the operand; to NULL if there is neither. */
bool read_target(const struct invocation *call, char **target, GError **err);

/* The same, for a command that needs one. */
char *require_target(const struct invocation *call, GError **err);

bool explain_asked(void);

const struct recipe_words *recipe_words_given(void);
recipe *recipe_from_options(GError **err);
bool read_removed_labels(char ***keys, size_t *count, GError **err);
pairs *read_filter(GError **err);
bool read_wait(double *seconds, GError **err);
