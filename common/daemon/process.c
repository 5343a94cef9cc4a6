#include "common/daemon/process.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "common/base/fd.h"
#include "common/base/resident.h"
#include "common/daemon/metrics.h"

static struct metric build = {
    METRIC_GAUGE, "paddock_build_info", "Always 1.", { "program", "version" }
};
static struct metric started = { METRIC_GAUGE, "process_start_time_seconds",
                                 "When the process started, since 1970." };
static struct metric cpu = { METRIC_COUNTER, "process_cpu_seconds_total",
                             "User and system CPU time." };
static struct metric resident = { METRIC_GAUGE, "process_resident_memory_bytes",
                                  "Resident memory." };
static struct metric open_fds = { METRIC_GAUGE, "process_open_fds", "Open file descriptors." };
static struct metric max_fds = { METRIC_GAUGE, "process_max_fds",
                                 "The limit on open file descriptors." };

static void read_resident(void)
{
    scoped_fd int fd = resident_open(getpid());

    metric_set(&resident, (double)resident_read(fd).all);
}

static void read_open_fds(void)
{
    g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);

    metric_set(&open_fds, 0);
    while (fds && g_dir_read_name(fds))
        metric_add(&open_fds, 1);
}

static void read_process(void *arg)
{
    struct rlimit files = { 0 };

    getrlimit(RLIMIT_NOFILE, &files);
    metric_set(&max_fds, (double)files.rlim_cur);
    metric_set(&cpu, (double)clock() / CLOCKS_PER_SEC);
    read_resident();
    read_open_fds();
}

void process_metrics_start(void)
{
    metric_set(&build, 1, g_get_prgname(), PADDOCK_VERSION);
    metric_set(&started, (double)g_get_real_time() / G_USEC_PER_SEC);
    metrics_on_scrape(read_process, NULL);
}
