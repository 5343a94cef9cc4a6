/* What `top` shows, as the cluster gave it at one moment. */
#pragma once

#include "api/cli/client/client.h"

typedef struct survey {
    PbKey *key;
    GPtrArray *nodes; /* NULL unless the key is an operator's */
    GPtrArray *sandboxes;
    PbListMetricsResponse *metrics;
    GPtrArray *tasks; /* of struct task_sight, newest first */
} survey;

struct task_sight {
    const char *name;
    const PbSandbox *sandbox;
    PbProcess *agent; /* NULL if it has not started, or its node was not asked or did not say */
};

/* Figures come for the 1000 sandboxes that are first in that order. Wakes none. */
survey *survey_take(client *api, PbMetricsOrder order, GError **err);

json_t *survey_to_json(const survey *self);

void survey_free(survey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey, survey_free)
