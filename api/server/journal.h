/* What operators learn of public calls: metrics of all, and a log line for a change or a failure.
 */
#pragma once

#include "common/base/method.h"

/* Gives what journal_end takes as `began`. */
int64_t journal_begin(void);

/* caller is NULL if the key was not good, and error is NULL for success. */
void journal_end(int64_t began, const struct method *method, const PbCaller *caller,
                 const GError *error);
