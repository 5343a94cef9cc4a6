#include "nodeagent/host/heap.h"

#include <malloc.h>

#include "common/loop/fiber.h"

/* A trim cannot reach the top of any arena but the first, where each keeps up to 8 MiB. */
#define ARENAS 2
#define TRIM_EVERY_MS 5000

void heap_bound(void)
{
    mallopt(M_ARENA_MAX, ARENAS);
}

static bool trim(void *unused, GError **err)
{
    malloc_trim(0);
    return true;
}

static void keep_trim(void *unused)
{
    while (fiber_sleep(TRIM_EVERY_MS, NULL))
        fiber_offload(trim, NULL, NULL);
}

void heap_start_trimming(void)
{
    fiber_go(keep_trim, NULL);
}
