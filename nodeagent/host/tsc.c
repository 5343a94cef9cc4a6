#include "nodeagent/host/tsc.h"

#include <glib.h>
#include <stdint.h>
#include <time.h>
#include <x86intrin.h>

#define SPAN_US 10000
#define READINGS 16

struct moment {
    uint64_t ticks;
    int64_t nanos;
};

/* The quickest of several readings, which is one that nothing interrupted. */
static struct moment read_both(void)
{
    struct moment best = { 0 };
    uint64_t quickest = UINT64_MAX;

    for (int i = 0; i < READINGS; i++) {
        struct timespec time;
        uint64_t before = __rdtsc();

        clock_gettime(CLOCK_MONOTONIC, &time);
        uint64_t took = __rdtsc() - before;
        if (took < quickest) {
            quickest = took;
            best = (struct moment){ before + took / 2, time.tv_sec * 1000000000 + time.tv_nsec };
        }
    }
    return best;
}

unsigned host_tsc_khz(void)
{
    static unsigned khz;

    if (!khz) {
        struct moment start = read_both();

        g_usleep(SPAN_US);
        struct moment end = read_both();
        khz = (end.ticks - start.ticks) * 1000000 / (end.nanos - start.nanos);
    }
    return khz;
}
