/* A network policy as it is typed, and as it is shown. */
#pragma once

#include "api/cli/base/print.h"
#include "common/base/method.h"

/* NULL where nothing was typed. */
struct policy_words {
    char *mode, *profile;
    char **allow, **deny;
};

/* The policy points into the words. An error's message starts with the option's bare name. */
bool policy_read(const struct policy_words *words, PbNetworkPolicy *policy, GError **err);

/* Lends the words of a repeated option, which may be NULL. */
#define WORDS_LEND(message, field, words)                                                          \
    ((message)->field = (words), (message)->n_##field = (words) ? g_strv_length(words) : 0)

/* These add rows, and accept NULL. */
void describe_policy(table *rows, const PbNetworkPolicy *policy);
void describe_network(table *rows, const PbNetwork *network);
void describe_ceiling(table *rows, const PbCeiling *ceiling);
void describe_traffic_limits(table *rows, uint32_t connections, uint64_t bytes_per_second);
