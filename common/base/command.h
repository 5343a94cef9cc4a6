/* What every program agrees on about a command's time and its exit status. */
#pragma once

#include "pb.h"

#define EXIT_TIMEOUT 124
#define EXIT_SIGNAL_BASE 128

/* Of a request that the API server has checked. INT64_MAX if there is no limit. */
static inline int64_t command_timeout_ms(const PbRunRequest *request)
{
    return request->timeout_seconds > 0 ? (int64_t)(request->timeout_seconds * 1000) + 1
                                        : INT64_MAX;
}

static inline bool command_is_start(const PbRunInput *first, GError **err)
{
    return first->input_case == PB_RUN_INPUT_START ||
           fail(err, CODE_INVALID_ARGUMENT, "the first message must be `start`");
}
