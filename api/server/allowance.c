#include "api/server/allowance.h"

#include <inttypes.h>

#include "common/daemon/metrics.h"

/* Of a call, so that each millisecond pays back a whole number. */
#define PARTS 1000

struct allowance {
    uint64_t open;
    int64_t spent; /* in PARTS: a token bucket, counted down from full */
    int64_t spent_at;
};

static struct metric throttled = {
    METRIC_COUNTER, "paddock_api_throttled_total", "Calls refused by a limit.", { "limit" }
};

/* One is kept for each tenant that has ever called, at a few dozen bytes. */
static allowance *allowance_of(const char *who)
{
    static GHashTable *all;

    if (!all)
        all = g_hash_table_new(g_str_hash, g_str_equal);
    allowance *self = g_hash_table_lookup(all, who);
    if (!self) {
        self = g_new0(allowance, 1);
        g_hash_table_insert(all, g_strdup(who), self);
    }
    return self;
}

static bool spend(allowance *self, int64_t per_second, int64_t now)
{
    int64_t burst = per_second * PARTS;
    int64_t repaid = MIN(now - self->spent_at, PARTS) * per_second;

    self->spent = MAX(MIN(self->spent, burst) - repaid, 0);
    self->spent_at = now;
    if (self->spent + PARTS > burst)
        return false;
    self->spent += PARTS;
    return true;
}

allowance *allowance_enter(const char *who, struct limits limits, int64_t now, GError **err)
{
    allowance *self = allowance_of(who);

    if (self->open >= limits.open_max) {
        metric_add(&throttled, 1, "open_calls");
        fail(err, CODE_RESOURCE_EXHAUSTED,
             THROTTLED "%s may have %" PRIu64
                       " calls open on each API server; try again when one has ended",
             who, limits.open_max);
        return NULL;
    }
    if (limits.per_second && !spend(self, limits.per_second, now)) {
        metric_add(&throttled, 1, "rate");
        fail(err, CODE_RESOURCE_EXHAUSTED,
             THROTTLED "%s may make %u requests a second on each API server; try again in a second",
             who, limits.per_second);
        return NULL;
    }
    self->open++;
    return self;
}

void allowance_leave(allowance *self)
{
    if (self)
        self->open--;
}
