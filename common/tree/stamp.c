#include "common/tree/stamp.h"

#define SECOND INT64_C(1000000000)
#define TICK_MAX (SECOND / 100)
/* FAT's, which is the coarsest. */
#define WHOLE_SECONDS_TICK (2 * SECOND)

int64_t nanos_of(struct timespec time)
{
    return CLAMP(time.tv_sec, INT64_MIN / SECOND + 1, INT64_MAX / SECOND - 1) * SECOND +
           time.tv_nsec;
}

uint64_t stamp_of(const struct stat *status)
{
    const uint64_t parts[] = { status->st_ino, status->st_mode, status->st_size,
                               nanos_of(status->st_mtim), nanos_of(status->st_ctim) };
    uint64_t stamp = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        stamp = (stamp ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
        stamp ^= stamp >> 32;
    }
    return MAX(stamp, STAMP_UNKNOWN + 1);
}

PbFileType type_of(const struct stat *status)
{
    return S_ISREG(status->st_mode)   ? PB_FILE_TYPE_FILE
           : S_ISDIR(status->st_mode) ? PB_FILE_TYPE_FOLDER
           : S_ISLNK(status->st_mode) ? PB_FILE_TYPE_LINK
                                      : PB_FILE_TYPE_OTHER;
}

static int64_t file_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return nanos_of(now);
}

void stamp_settle(const struct stat *status)
{
    int64_t changed = nanos_of(status->st_ctim);
    int64_t tick = status->st_ctim.tv_nsec ? 0 : WHOLE_SECONDS_TICK;

    /* A time well ahead is another clock's, and is not waited for. */
    for (int64_t now; (now = file_clock()) - tick <= changed && changed < now + 2 * TICK_MAX;)
        g_usleep(1000);
}

int64_t settled_nanos(void)
{
    return file_clock() - 1;
}
