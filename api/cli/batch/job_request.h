/* From one job's JSON to the request that runs it. */
#pragma once

#include "common/json/json.h"

/* A packed RunRequest that has passed the server's own checks. `defaults` is one, in JSON_PLAIN. */
GBytes *job_request(const json_t *job, const json_t *defaults, GError **err);

/* A string's text, or a number as it would be typed; NULL for any other value. */
char *job_scalar(const json_t *value);
