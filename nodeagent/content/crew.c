#include "nodeagent/content/crew.h"

/* More than there are cores, since most wait for the network or a sync. */
#define THREADS 16
#define THREADS_A_JOB 8

struct job {
    step_fn step;
    void *arg;
    GMutex lock;
    GCond ended;
    unsigned hands;
    GError *failure;
};

struct counted {
    bool (*fn)(size_t number, void *arg, GError **err);
    void *arg;
    size_t count;
    _Atomic size_t next;
};

static GThreadPool *threads;

static void take_turn(void *arg, void *unused)
{
    struct job *job = arg;
    g_autoptr(GError) error = NULL;
    bool more = job->step(job->arg, &error);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&job->lock);

    if (!job->failure)
        job->failure = g_steal_pointer(&error);
    if (more && !job->failure)
        g_thread_pool_push(threads, job, NULL);
    else if (--job->hands == 0)
        g_cond_signal(&job->ended);
}

bool crew_run(step_fn step, void *arg, size_t about, GError **err)
{
    struct job job = { step, arg, .hands = CLAMP(about, 1, THREADS_A_JOB) };

    if (g_once_init_enter(&threads))
        g_once_init_leave(&threads, g_thread_pool_new(take_turn, NULL, THREADS, FALSE, NULL));
    g_mutex_init(&job.lock);
    g_cond_init(&job.ended);
    g_mutex_lock(&job.lock);
    for (unsigned i = 0; i < job.hands; i++)
        g_thread_pool_push(threads, &job, NULL);
    while (job.hands)
        g_cond_wait(&job.ended, &job.lock);
    g_mutex_unlock(&job.lock);
    g_cond_clear(&job.ended);
    g_mutex_clear(&job.lock);
    if (job.failure)
        g_propagate_error(err, job.failure);
    return !job.failure;
}

static bool do_next(void *arg, GError **err)
{
    struct counted *work = arg;
    size_t number = work->next++;

    return number < work->count && work->fn(number, work->arg, err) && work->next < work->count;
}

bool crew_each(bool (*fn)(size_t number, void *arg, GError **err), void *arg, size_t count,
               GError **err)
{
    return !count || crew_run(do_next, &(struct counted){ fn, arg, count }, count, err);
}
