/* A file of jobs, read and checked whole. */
#pragma once

#include "common/base/method.h"

enum outcome {
    OUTCOME_NONE, /* it has no result yet */
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,  /* its command did, or timed out */
    OUTCOME_NOT_RUN, /* Paddock failed */
    OUTCOME_COUNT,
};

struct job {
    /* Its own, or else its digest, with a number if the same job comes again. */
    char *id;
    /* Of what the line says, whatever its spacing, the order of its fields or its place. */
    char *digest;
    size_t line;
    GBytes *request; /* a packed RunRequest */
    enum outcome outcome;
};

typedef struct jobs {
    GPtrArray *all; /* in the file's order */
    GHashTable *by_id;
} jobs;

/* `defaults` gives what a job leaves out. An error names the line and its fault. */
jobs *jobs_read(const char *path, const PbRunRequest *defaults, GError **err);

void jobs_free(jobs *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jobs, jobs_free)
