#include "common/loop/fiber.h"

#include <signal.h>

#include "common/loop/context.h"

/* Enough for a batch of calls that end together: a new stack costs as much as serving a call. */
#define SPARE_FIBERS_MAX 1024
#define OFFLOAD_THREADS_MAX 64

struct fiber {
    struct context context;
    loop_fn fn;
    void *arg;
    struct deferred turn;
    uv_timer_t timer;
    fiber_scope scope;
    bool cancelled;
    bool detached;
    bool finished;
    fiber *joiner;
    char request_id[REQUEST_ID_MAX + 1];
};

static _Thread_local fiber *current;
static GQueue spare;

static void wake(fiber *f)
{
    loop_defer(&f->turn);
}

/* May return early: every caller loops on its own condition. */
static void park(void)
{
    context_leave(&current->context);
}

static void free_closed(uv_handle_t *timer)
{
    fiber *f = timer->data;

    context_clear(&f->context);
    g_free(f);
}

static void release(fiber *f)
{
    loop_undefer(&f->turn);
    if (spare.length < SPARE_FIBERS_MAX)
        g_queue_push_head(&spare, f);
    else
        uv_close((uv_handle_t *)&f->timer, free_closed);
}

static void take_turn(void *arg)
{
    fiber *f = arg;

    if (f->finished)
        return;
    current = f;
    context_enter(&f->context);
    current = NULL;
    if (f->finished && f->detached)
        release(f);
    else if (f->finished && f->joiner)
        wake(f->joiner);
}

/* A stack is kept for the next fiber, so this never returns. */
static void run_jobs(void)
{
    for (;;) {
        current->fn(current->arg);
        current->finished = true;
        park();
    }
}

static fiber *start(loop_fn fn, void *arg, bool detached)
{
    fiber *f = g_queue_pop_head(&spare);

    if (!f) {
        f = g_new0(fiber, 1);
        context_init(&f->context, run_jobs);
        f->turn = (struct deferred){ .fn = take_turn, .arg = f };
        uv_timer_init(loop_get(), &f->timer);
        f->timer.data = f;
    }
    f->fn = fn;
    f->arg = arg;
    f->scope = (fiber_scope){ .deadline = NO_DEADLINE };
    f->cancelled = f->finished = false;
    f->detached = detached;
    f->joiner = NULL;
    f->request_id[0] = '\0';
    wake(f);
    return f;
}

fiber *fiber_go(loop_fn fn, void *arg)
{
    return start(fn, arg, true);
}

fiber *fiber_spawn(loop_fn fn, void *arg)
{
    fiber *f = start(fn, arg, false);

    f->scope.deadline = fiber_deadline();
    g_strlcpy(f->request_id, fiber_request_id(), sizeof f->request_id);
    return f;
}

void fiber_join(fiber *f)
{
    f->joiner = current;
    while (!f->finished)
        park();
    release(f);
}

void fiber_cancel(fiber *f)
{
    f->cancelled = true;
    wake(f);
}

void fiber_stop(fiber *f)
{
    if (!f)
        return;
    fiber_cancel(f);
    fiber_join(f);
}

struct first_fiber {
    int (*fn)(void *arg);
    void *arg;
    int status;
};

static void run_first(void *arg)
{
    struct first_fiber *first = arg;

    first->status = first->fn(first->arg);
    uv_stop(loop_get());
}

int fiber_main(int (*fn)(void *arg), void *arg)
{
    struct first_fiber first = { fn, arg };

    /* A peer that hangs up is an error from write(), not the end of the process. */
    (void)signal(SIGPIPE, SIG_IGN);
    fiber_go(run_first, &first);
    uv_run(loop_get(), UV_RUN_DEFAULT);
    return first.status;
}

fiber *fiber_current(void)
{
    return current;
}

int64_t fiber_deadline(void)
{
    return current ? current->scope.deadline : NO_DEADLINE;
}

const char *fiber_request_id(void)
{
    return current ? current->request_id : "";
}

void fiber_set_request_id(const char *id)
{
    g_strlcpy(current->request_id, id, sizeof current->request_id);
}

static int64_t deadline_after(int64_t ms)
{
    int64_t now = now_ms();

    return ms > NO_DEADLINE - now ? NO_DEADLINE : now + ms;
}

fiber_scope fiber_limit(int64_t ms)
{
    fiber_scope outer = current->scope;
    int64_t deadline = deadline_after(ms);

    current->scope.deadline = MIN(outer.deadline, deadline);
    return outer;
}

fiber_scope fiber_shield(int64_t ms)
{
    fiber_scope outer = current->scope;

    current->scope = (fiber_scope){ .deadline = deadline_after(ms), .shielded = true };
    return outer;
}

void fiber_scope_end(fiber_scope *outer)
{
    current->scope = *outer;
}

bool fiber_check(GError **err)
{
    if (current->cancelled && !current->scope.shielded)
        return fail(err, CODE_CANCELED, "the call was cancelled");
    if (current->scope.deadline != NO_DEADLINE && now_ms() >= current->scope.deadline)
        return fail(err, CODE_DEADLINE_EXCEEDED, "the deadline passed");
    return true;
}

static void wake_on_timer(uv_timer_t *timer)
{
    wake(timer->data);
}

static void park_until(int64_t deadline)
{
    if (deadline != NO_DEADLINE) {
        int64_t left = deadline - now_ms();

        uv_update_time(loop_get());
        uv_timer_start(&current->timer, wake_on_timer, MAX(left, 0), 0);
    }
    park();
    uv_timer_stop(&current->timer);
}

bool fiber_sleep(int64_t ms, GError **err)
{
    int64_t end = deadline_after(ms);

    while (fiber_check(err)) {
        if (now_ms() >= end)
            return true;
        park_until(MIN(end, current->scope.deadline));
    }
    return false;
}

void fiber_yield(void)
{
    park_until(0);
}

bool waitq_wait(struct waitq *q, GError **err)
{
    GList link = { .data = current };

    g_queue_push_tail_link(&q->waiters, &link);
    while (link.data) {
        if (!fiber_check(err)) {
            g_queue_unlink(&q->waiters, &link);
            return false;
        }
        park_until(current->scope.deadline);
    }
    return true;
}

void waitq_wake(struct waitq *q)
{
    for (GList *link; (link = g_queue_pop_head_link(&q->waiters));)
        wake(g_steal_pointer(&link->data));
}

bool fiber_lock(struct fiber_lock *lock, GError **err)
{
    while (lock->held)
        if (!waitq_wait(&lock->released, err))
            return false;
    lock->held = true;
    return true;
}

void fiber_unlock(struct fiber_lock *lock)
{
    lock->held = false;
    waitq_wake(&lock->released);
}

struct offload {
    bool (*fn)(void *arg, GError **err);
    void *arg;
    GError **err;
    bool result;
    fiber *waiter;
};

static void offload_done(void *arg)
{
    struct offload *job = arg;

    wake(g_steal_pointer(&job->waiter));
}

static void offload_run(void *arg, void *unused)
{
    struct offload *job = arg;

    job->result = job->fn(job->arg, job->err);
    loop_post(offload_done, job);
}

bool fiber_offload(bool (*fn)(void *arg, GError **err), void *arg, GError **err)
{
    static GThreadPool *threads;
    struct offload job = { .fn = fn, .arg = arg, .err = err, .waiter = current };

    if (!threads)
        threads = g_thread_pool_new(offload_run, NULL, OFFLOAD_THREADS_MAX, FALSE, NULL);
    g_thread_pool_push(threads, &job, NULL);
    while (job.waiter)
        park();
    return job.result;
}
