/* Values and sandboxes in words. Constant text that is returned lasts as long as the process. */
#pragma once

#include "api/cli/base/pairs.h"
#include "api/cli/base/print.h"
#include "api/cli/base/values.h"

#define EMULATION_WARNING "emulation is for development and is not a security boundary"

/* "-" for NULL or "". */
const char *or_dash(const char *text);

/* "512 MiB", "4 GiB". */
const char *describe_size(uint64_t mib);

/* "1.5 MiB". */
const char *describe_bytes(uint64_t bytes);

/* The same, with " of 10 GiB" unless the quota is 0. */
const char *describe_stored(uint64_t bytes, uint64_t quota_mib);

/* "90s", "30m", "7d", or "never" for 0. */
const char *describe_duration(uint32_t seconds);

/* "2030-01-31T12:00:00Z", or `unset` for NULL. */
char *describe_time(const PbTimestamp *time, const char *unset);

/* "1 sandbox", "2 sandboxes". */
const char *describe_sandbox_count(size_t count);

/* Of the sandboxes that a change has not reached, if there are any. */
void say_pending(uint32_t sandboxes);

/* If the sandbox has come back from a loss, and nobody has been told yet. Accepts NULL. */
void say_recovery(const PbSandbox *sandbox);

/* "a=1,b=2", or "-". */
char *describe_labels(pair *const *labels, size_t count);

/* Its name, or its id if it has none. */
const char *describe_target(const PbSandbox *sandbox);

/* These add rows of a label and its value, and leave out what is not set. */
void describe_each(table *rows, const char *label, char **values, size_t count);
void describe_pairs(table *rows, const char *label, pair *const *entries, size_t count);
void describe_time_row(table *rows, const char *label, const PbTimestamp *time);
void describe_recipe(table *rows, const PbSettings *settings, const PbTimers *timers);
void describe_isolation(table *rows, const PbIsolation *isolation);

/* What is used, as "2 of 10". */
struct shares {
    const char *sandboxes, *cpus, *memory, *disk;
};

/* In `most`, 0 is no limit. Either may be NULL. */
struct shares describe_shares(const PbHoldings *used, const PbHoldings *most);
void describe_holdings(table *rows, struct shares shares);

extern const struct view sandbox_view, sandbox_list_view, key_list_view;
