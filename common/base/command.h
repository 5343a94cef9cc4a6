/* What every program agrees on about a command's time and its exit status. */
#pragma once

#include <signal.h>

#include "pb.h"

#define EXIT_TIMEOUT 124
#define EXIT_PADDOCK 125
#define EXIT_SIGNAL_BASE 128

/* Of a timeout that the API server has checked. INT64_MAX if there is no limit. */
static inline int64_t timeout_ms_of(double seconds)
{
    return seconds > 0 ? (int64_t)(seconds * 1000) + 1 : INT64_MAX;
}

static inline int64_t command_timeout_ms(const PbRunRequest *request)
{
    return timeout_ms_of(request->timeout_seconds);
}

/* For a timeout, a cancel or a loss, after which a command has no status of its own. */
static inline void command_end_for(PbEndReason reason, PbEnded *ended)
{
    ended->reason = reason;
    ended->exit_code = reason == PB_END_REASON_TIMEOUT     ? EXIT_TIMEOUT
                       : reason == PB_END_REASON_CANCELLED ? EXIT_SIGNAL_BASE + SIGTERM
                                                           : EXIT_PADDOCK;
}

static inline bool command_is_start(const PbRunInput *first, GError **err)
{
    return first->input_case == PB_RUN_INPUT_START ||
           fail(err, CODE_INVALID_ARGUMENT, "the first message must be `start`");
}

/* In the error of a failed `ensure` line or install, what it last wrote follows this. */
#define LAST_OUTPUT "; its last output:\n"
