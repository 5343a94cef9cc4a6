/* A command's events after `started`. They come from the guest, where the tenant is root. */
#pragma once

#include "common/base/method.h"

/* Zero it first. */
struct events {
    uint64_t offsets[2]; /* of stdout and stderr */
    bool detached;       /* so none will come */
    bool ended;
};

/* Decodes the next event if it is a well-formed `output` in its place, or the one `ended`. */
PbRunEvent *events_admit(struct events *self, GBytes *bytes, GError **err);

/* For when no more will come. */
bool events_check_complete(const struct events *self, GError **err);
