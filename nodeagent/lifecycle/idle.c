#include "nodeagent/lifecycle/idle.h"

#include "common/daemon/log.h"
#include "nodeagent/lifecycle/doze.h"
#include "nodeagent/lifecycle/retire.h"

#define REVIEW_MS 500
/* A longer gap between reviews means that the node itself was not running. */
#define OUTAGE_MS 3000

static bool holding = true;
static int64_t counting_since_ms;

void idle_hold(bool held)
{
    if (holding)
        counting_since_ms = now_ms();
    holding = held;
}

static int64_t unused_ms(const sandbox *one)
{
    return holding ? 0 : now_ms() - MAX(one->used_ms, counting_since_ms);
}

static bool is_idle(const sandbox *one)
{
    int64_t timeout_ms = (int64_t)one->placement->idle_timeout_seconds * 1000;
    bool running = one->vm ? !channel_is_lost(vm_channel(one->vm)) : one->dozing;

    return timeout_ms && running && !one->busy.held && !one->commands &&
           !one->placement->ephemeral && unused_ms(one) >= timeout_ms;
}

static void pause_if_idle(void *arg)
{
    g_autoptr(sandbox) one = arg;

    /* A command may have come since this fiber was started. */
    if (!is_idle(one))
        return;
    log_info("%s has been idle for %u s", one->placement->id, one->placement->idle_timeout_seconds);
    sandbox_retire_idle(one);
}

static void review(void *unused)
{
    for (int64_t last = now_ms(); fiber_sleep(REVIEW_MS, NULL); last = now_ms()) {
        g_autoptr(GList) all = sandboxes_list();

        if (now_ms() - last > OUTAGE_MS)
            counting_since_ms = now_ms();
        for (const GList *link = all; link; link = link->next)
            if (is_idle(link->data))
                fiber_go(pause_if_idle, sandbox_ref(link->data));
            else
                doze_if_due(link->data, unused_ms(link->data));
    }
}

void idle_start(void)
{
    fiber_go(review, NULL);
}
