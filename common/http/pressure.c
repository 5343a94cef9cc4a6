#include "common/http/pressure.h"

#include <malloc.h>

#include "common/base/fd.h"
#include "common/base/resident.h"

/* A look is one system call, and this is too short to fill more than a few MiB. */
#define LOOK_EVERY_MS 5
/* Relief goes this far below the bound, so that it is not needed again at once. */
#define SLACK_DIVISOR 8
#define BACKLOG_MAX 512
#define BACKLOG_MS 1000

static struct {
    size_t memory_max;
    pressure_relief_fn relieve;
    void *arg;
    int statm;
    ssize_t reserved;
    int64_t looked_ms;
    bool high;
    fiber *reliever;
    struct waitq changed;
    int backlog;
    struct waitq caught_up;
} pressure;

static size_t measure(void)
{
    pressure.looked_ms = now_ms();
    return resident_read(pressure.statm).own + pressure.reserved;
}

static void relieve(void)
{
    size_t aim = pressure.memory_max - pressure.memory_max / SLACK_DIVISOR;
    size_t used;

    do {
        malloc_trim(0);
        used = measure();
    } while (used > aim && pressure.relieve(used - aim, pressure.arg));
}

static void keep_relieving(void *unused)
{
    do {
        if (pressure.high) {
            relieve();
            pressure.high = false;
            waitq_wake(&pressure.changed);
        }
    } while (waitq_wait(&pressure.changed, NULL));
}

bool pressure_start(size_t memory_max, pressure_relief_fn relief, void *arg, GError **err)
{
    g_assert(!pressure.reliever);
    if ((pressure.statm = resident_open(getpid())) < 0)
        return fail_errno(err, "open this process's memory figures");
    pressure.memory_max = memory_max;
    pressure.relieve = relief;
    pressure.arg = arg;
    pressure.reliever = fiber_spawn(keep_relieving, NULL);
    return true;
}

void pressure_stop(void)
{
    if (!pressure.reliever)
        return;
    fiber_stop(g_steal_pointer(&pressure.reliever));
    fd_close(&pressure.statm);
}

void pressure_reserve(ssize_t change)
{
    pressure.reserved += change;
}

void pressure_wait(void)
{
    while (pressure.reliever) {
        if (!pressure.high && now_ms() - pressure.looked_ms >= LOOK_EVERY_MS &&
            measure() > pressure.memory_max) {
            pressure.high = true;
            waitq_wake(&pressure.changed);
        }
        if (!pressure.high || !waitq_wait(&pressure.changed, NULL))
            return;
    }
}

void pressure_add_backlog(int change)
{
    pressure.backlog += change;
    if (pressure.backlog < BACKLOG_MAX / 2)
        waitq_wake(&pressure.caught_up);
}

void pressure_wait_for_backlog(void)
{
    g_auto(fiber_scope) limit = fiber_limit(BACKLOG_MS);

    while (pressure.backlog >= BACKLOG_MAX && waitq_wait(&pressure.caught_up, NULL))
        continue;
}
