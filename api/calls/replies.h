/* What any caller of the public API reads from its replies. */
#pragma once

#include "common/base/method.h"

/* Since 1970, or 0 for NULL. Only the first holds any time that a client may send. */
double seconds_of(const PbTimestamp *time);
int64_t microseconds_of(const PbTimestamp *time);

/* It is still listed, but can never run again. */
bool sandbox_is_over(const PbSandbox *sandbox);

/* NULL if it has none. */
char *label_of(const PbSandbox *sandbox, const char *key);

/* The latest process with that tag, or NULL. Accepts NULL. */
const PbProcess *process_tagged(const PbListProcessesResponse *list, const char *tag);
