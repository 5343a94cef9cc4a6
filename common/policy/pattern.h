/* Regular expressions whose matching ends within a budget of CPU time, whatever they are given. */
#pragma once

#include "common/yaml/yaml.h"

/* Start it as { limit_us }. Short work reads no clock. */
struct budget {
    int64_t limit_us;
    int64_t began_us, read_us;
    unsigned steps;
    bool spent;
};

/* Counts a step that may have read this many bytes. False once the budget is spent. */
bool budget_step(struct budget *self, size_t bytes);

typedef struct pattern pattern;

/* `source` is for the error's line. With `whole`, it must match all of a text, not a part. */
pattern *pattern_new(const char *text, bool whole, const yml *source, GError **err);
void pattern_free(pattern *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pattern, pattern_free)

/* The memory that it takes. */
size_t pattern_size(const pattern *self);

enum outcome {
    OUTCOME_NO,
    OUTCOME_YES,
    OUTCOME_ERROR
};

/* For any thread. */
enum outcome pattern_match(const pattern *self, const char *text, size_t size,
                           struct budget *budget);
