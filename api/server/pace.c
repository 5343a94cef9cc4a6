#include "api/server/pace.h"

#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"

/* Work that is done at once, however it is bunched. */
#define BURST_MS 250
/* A refusal serves nobody, so it is given less of the server than a call. */
#define REFUSAL_CALLS 2
#define OWED_CALLS_MAX 10000
#define NOBODY ""

/* Each time is when all that it has been charged for would be done, at the pace. */
struct party {
    double calls_done_ms;
    double refusals_done_ms;
    GQueue line; /* of struct waitq, one for each call that waits */
};

struct sighting {
    const struct party *party;
    int64_t until;
};

static struct {
    double call_ms;
    GHashTable *parties; /* one for each tenant that has ever called */
    /* The last two tenants seen to be modest, so that one of them is always somebody else. */
    struct sighting modest[2];
} pace;

static struct metric delayed = {
    METRIC_COUNTER, "paddock_api_paced_total", "Held back for other tenants' sake.", { "what" }
};

void pace_start(uint64_t per_second)
{
    g_clear_pointer(&pace.parties, g_hash_table_unref);
    pace = (typeof(pace)){ per_second ? 1000.0 / (double)per_second : 0,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    metric_add(&delayed, 0, "call");
    metric_add(&delayed, 0, "refusal");
}

static struct party *party_of(const char *tenant)
{
    struct party *self = g_hash_table_lookup(pace.parties, tenant);

    if (!self)
        g_hash_table_insert(pace.parties, g_strdup(tenant), self = g_new0(struct party, 1));
    return self;
}

static bool has_company(const struct party *self, int64_t now)
{
    return pace.modest[pace.modest[0].party == self].until > now;
}

static void note_modest(const struct party *self, int64_t now)
{
    if (pace.modest[0].party != self)
        pace.modest[1] = pace.modest[0];
    pace.modest[0] = (struct sighting){ self, now + PACE_COMPANY_MS };
}

/* Nothing is owed for what was done with nobody there to mind. */
static int64_t delay_of(const struct party *self, double *done_ms, int64_t now)
{
    if (!has_company(self, now))
        *done_ms = MIN(*done_ms, (double)now + BURST_MS);
    return (int64_t)MAX(*done_ms - (double)now - BURST_MS, 0);
}

static void add_work(double *done_ms, uint64_t calls, int64_t now)
{
    *done_ms = MAX(*done_ms, (double)now) + (double)calls * pace.call_ms;
}

int64_t pace_delay(const char *tenant, int64_t now)
{
    struct party *self = party_of(tenant);

    return delay_of(self, &self->calls_done_ms, now);
}

void pace_charge(const char *tenant, uint64_t calls, int64_t now)
{
    struct party *self = party_of(tenant);

    /* Anyone may ask to enrol a node, and does so as no tenant. */
    if (*tenant && self->calls_done_ms <= (double)now + BURST_MS / 2.0)
        note_modest(self, now);
    add_work(&self->calls_done_ms, calls, now);
    /* Replies are charged afterwards, and many large ones would hold the next call for minutes. */
    self->calls_done_ms =
        MIN(self->calls_done_ms, (double)now + BURST_MS + OWED_CALLS_MAX * pace.call_ms);
    (void)delay_of(self, &self->calls_done_ms, now);
}

int64_t pace_refusal(const char *tenant, int64_t now)
{
    struct party *self = party_of(tenant ?: NOBODY);

    /* A sender that hangs up does not take its rest, and so could run up any debt. */
    self->refusals_done_ms = MIN(self->refusals_done_ms, (double)now + BURST_MS + PACE_REST_MAX_MS);
    int64_t rest = delay_of(self, &self->refusals_done_ms, now);
    add_work(&self->refusals_done_ms, REFUSAL_CALLS, now);
    if (rest > 0)
        metric_add(&delayed, 1, "refusal");
    return rest;
}

static bool stand_in_line(const char *tenant, GQueue *line, GError **err)
{
    struct waitq called = { 0 };
    GList place = { &called };
    bool ok = true;

    metric_add(&delayed, 1, "call");
    g_queue_push_tail_link(line, &place);
    while (ok && line->head != &place)
        ok = waitq_wait(&called, err);
    for (int64_t ms; ok && (ms = pace_delay(tenant, now_ms())) > 0;)
        ok = fiber_sleep(ms, err);
    g_queue_unlink(line, &place);
    if (line->head)
        waitq_wake(line->head->data);
    return ok;
}

bool pace_wait(const char *tenant, uint64_t calls, GError **err)
{
    GQueue *line = &party_of(tenant)->line;

    if ((line->head || pace_delay(tenant, now_ms()) > 0) && !stand_in_line(tenant, line, err))
        return false;
    pace_charge(tenant, calls, now_ms());
    return true;
}
