#include "api/server/scheduler.h"

#include "common/daemon/daemon.h"
#include "common/loop/fiber.h"

#define ATTEMPTS_MAX 3

static struct {
    struct uplink *link;
    uint64_t link_number;
    int64_t down_since;
    struct waitq linked;
} scheduler;

static bool on_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    scheduler.link_number++;
    waitq_wake(&scheduler.linked);
    daemon_ready();
    return true;
}

static void on_unlinked(void *arg)
{
    scheduler.down_since = now_ms();
}

bool scheduler_start(const char *const *urls, const identity *self,
                     GBytes *(*serve)(const struct method *, GBytes *, void *, GError **),
                     GError **err)
{
    scheduler.link =
        uplink_start(&(struct uplink_config){ urls, self, on_linked, on_unlinked, serve }, err);
    return scheduler.link != NULL;
}

uint64_t scheduler_link_number(void)
{
    return scheduler.link_number;
}

bool scheduler_is_trusted(void)
{
    return uplink_is_up(scheduler.link) || now_ms() - scheduler.down_since < SCHEDULER_TRUST_MS;
}

/* If none comes, the call that follows says why. */
static bool await_link(void)
{
    g_auto(fiber_scope) limit = fiber_limit(SCHEDULER_WAIT_MS);

    while (!uplink_is_up(scheduler.link))
        if (!waitq_wait(&scheduler.linked, NULL))
            return false;
    return true;
}

GBytes *scheduler_call(enum method_id method, const PbCaller *caller, GBytes *request,
                       bool repeatable, GError **err)
{
    g_autoptr(GError) error = NULL;
    bool broke = true;

    for (int left = repeatable ? ATTEMPTS_MAX : 1; broke && left > 0; left--) {
        bool was_up = await_link();
        uint64_t used = scheduler.link_number;

        g_clear_error(&error);
        GBytes *reply = uplink_call(scheduler.link, method, caller, request, &error);
        if (reply)
            return reply;
        broke = was_up && error_code(error) == CODE_UNAVAILABLE &&
                (!uplink_is_up(scheduler.link) || scheduler.link_number != used);
    }
    g_propagate_error(err, g_steal_pointer(&error));
    return NULL;
}
