/* All that a folder in a sandbox holds, at any depth. */
#pragma once

#include "api/calls/peer.h"

#define SURVEY_ENTRIES_MAX 150000

/* What a folder has for a stamp: its own changes are of no interest. */
#define FOLDER_STAMP 1

struct surveyed {
    PbFileType type; /* OTHER also for a folder that could not be listed */
    uint64_t stamp;
    bool listed;
    char path[];
};

/* Of struct surveyed, by path, without the top. OUT_OF_RANGE if there is too much. */
GHashTable *survey(const struct peer *peer, char *top, GError **err);
