#include "common/rpc/aside.h"

#include "common/loop/fiber.h"

bool run_aside(size_t size, bool (*fn)(void *arg, GError **err), void *arg, GError **err)
{
    static struct fiber_lock turn;

    if (size < ASIDE_BYTES_MIN)
        return fn(arg, err);
    if (!fiber_lock(&turn, err))
        return false;
    bool ok = fiber_offload(fn, arg, err);
    fiber_unlock(&turn);
    return ok;
}
