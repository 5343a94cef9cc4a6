/* Labels and variables: the entries of a map<string, string>, which all have one layout. */
#pragma once

#include "common/base/method.h"

typedef PbSettingsEnvEntry pair;
typedef GPtrArray pairs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pairs, g_ptr_array_unref)

#define PAIRS_LEND(message, field, from)                                                           \
    ((message)->n_##field = (from)->len, (message)->field = (void *)(from)->pdata)

/* The same for the words of a repeated option, which may be NULL. */
#define WORDS_LEND(message, field, words)                                                          \
    ((message)->field = (words), (message)->n_##field = (words) ? g_strv_length(words) : 0)

/* Two arguments, for a function that reads a message's map. */
#define PAIRS_OF(message, field) (pair *const *)(message)->field, (message)->n_##field

/* From KEY=VALUE words, which may be NULL. */
pairs *pairs_of_labels(const char *option, char **words, GError **err);

/* The same, and a bare NAME takes its value from this process's environment. */
pairs *pairs_of_env(const char *option, char **words, GError **err);

bool pairs_check_labels(const char *what, pair *const *labels, size_t count, GError **err);
