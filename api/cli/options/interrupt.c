#include "api/cli/options/interrupt.h"

#include "api/cli/base/print.h"
#include "api/cli/base/signals.h"
#include "common/loop/fiber.h"

static struct {
    bool (*step)(void *arg, GError **err);
    void *arg;
    fiber *worker;
    GError *failure;
    int signal;
} guarded;

static void take_step(void *unused)
{
    guarded.step(guarded.arg, &guarded.failure);
}

static void interrupt(uv_signal_t *handle, int number)
{
    guarded.signal = number;
    fiber_cancel(guarded.worker);
}

bool run_interruptibly(bool (*step)(void *arg, GError **err), void *arg, GError **err)
{
    guarded.step = step;
    guarded.arg = arg;
    guarded.worker = fiber_spawn(take_step, NULL);
    signals_catch(interrupt);
    fiber_join(guarded.worker);
    signals_release();
    say_progress_end();

    g_autoptr(GError) failure = g_steal_pointer(&guarded.failure);
    return !failure || fail_with(err, failure);
}

bool end_if_interrupted(struct invocation *call, GError **err)
{
    if (!guarded.signal)
        return false;
    g_clear_error(err);
    call->status = EXIT_SIGNAL(guarded.signal);
    return true;
}
