#include "images/guest/files/tuning.h"

#include <malloc.h>

#include "common/base/netif.h"
#include "common/tree/bulk.h"

#define HEAP_KEPT_BYTES (8 << 20)

void files_tune(void)
{
    bulk_bypass_cache();
    /* Memory that goes back to the kernel between two messages costs a fault for each page. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, HEAP_KEPT_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_BYTES);
    /* In a small guest, the default is below what one large tree needs. */
    sysctl_set("fs/inotify/max_user_watches", "65536", NULL);
}
