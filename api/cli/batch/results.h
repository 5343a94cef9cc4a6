/*
 * The results, a JSON line for each job as it ends. A file of them is also the only record of how
 * far a batch has come.
 */
#pragma once

#include "api/cli/batch/jobs.h"

typedef struct results results;

/*
 * With no path they go to stdout. Otherwise it locks the file, gives the jobs that have finished
 * their outcomes, and drops a torn last line and the lines of jobs that Paddock failed to run. A
 * file that holds anything else, or the result of another job under one of these ids, is refused.
 */
results *results_open(const char *path, const jobs *batch, GError **err);

void results_free(results *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(results, results_free)

/* Writes the response, or the failure if that is NULL, and gives the job its outcome. */
bool results_add(results *self, struct job *job, unsigned attempts, const PbRunResponse *response,
                 const GError *failure, GError **err);
