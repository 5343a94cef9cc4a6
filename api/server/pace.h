/*
 * Keeps one caller's flood from slowing the others. Alone on a server, or among other floods, it
 * goes at full speed. While a modest tenant is about, its calls and its refusals are spread out.
 */
#pragma once

#include "common/base/error.h"

#define PACE_DEFAULT 2000
/* A request counts as one call more for each so many bytes. */
#define PACE_BYTES_A_CALL (16 << 10)
/* How long after its last call a modest tenant is still about. */
#define PACE_COMPANY_MS 60000
#define PACE_REST_MAX_MS 5000

/* Calls a second for each tenant; 0 paces nothing. Forgets all that went before. */
void pace_start(uint64_t per_second);

/* Waits behind the tenant's earlier calls. One that gives up costs nothing. */
bool pace_wait(const char *tenant, uint64_t calls, GError **err);

/* The rest does not wait, and takes a time on the scale of now_ms. */

/* How many ms the tenant's next call must wait. */
int64_t pace_delay(const char *tenant, int64_t now);
void pace_charge(const char *tenant, uint64_t calls, int64_t now);

/* Counts a refusal, and gives how many ms its sender should rest. NULL is for callers with no key.
 */
int64_t pace_refusal(const char *tenant, int64_t now);
