/* Gathers a command's events into one RunResponse, for the API's Run and for `paddock run --json`.
 */
#pragma once

#include "common/base/method.h"

/* What is kept of stdout, and of stderr. */
#define COLLECTED_MAX ((size_t)1 << 20)

typedef struct collector collector;

collector *collector_new(void);
void collector_free(collector *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(collector, collector_free)

/* Copies what it keeps. */
void collector_add(collector *self, const PbRunEvent *event);

/* Call it once, after the last event. The response lives as long as the collector. */
const PbRunResponse *collector_response(collector *self);
