/* Runs one job to its end, in as many fresh sandboxes as Paddock's own failures make it need. */
#pragma once

#include "api/cli/batch/jobs.h"
#include "api/cli/client/client.h"
#include "common/run/collector.h"

/* What the jobs of a batch share. Set the first two and zero the rest. */
struct runner {
    client *api;
    unsigned retries;
    size_t running; /* commands */
    bool told_of_room, told_of_rate;
};

/*
 * Waits for room and at the rate limit for as long as it takes; neither counts in *attempts. A
 * command that fails or times out is a success here.
 */
collector *runner_run(struct runner *self, const struct job *job, unsigned *attempts, GError **err);
