/* Tells users what they can type. */
#pragma once

#include "api/cli/options/command.h"

/* path is the words that lead to the command. */
void help_show(const struct command *command, const char *path);

/* The commands of a group, then the --options. */
char **help_words(const struct command *command);

/* Fails, naming the known word that is nearest, if one is near. */
bool help_unknown_word(const struct command *command, const char *word, GError **err);
