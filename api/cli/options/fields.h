/* Reads the values of a project file. Each failure has its line, and an absent key sets nothing. */
#pragma once

#include "api/cli/options/recipe.h"
#include "common/yaml/yaml.h"

/* Each `check` may be NULL. */
typedef bool (*check_fn)(const char *text, GError **err);

/* Of a scalar, which may not be empty. */
bool field_check(const yml *node, check_fn check, GError **err);

/* The text is borrowed. */
bool field_text(const yml *map, const char *key, check_fn check, char **out, GError **err);

/* Free the list with g_strfreev, even after a failure. */
bool field_list(const yml *map, const char *key, check_fn check, char ***out, GError **err);

/* `template`, `cpus`, `memory`, `disk` and `env`, which is such a list. */
bool field_machine(const yml *map, struct recipe_words *out, GError **err);
