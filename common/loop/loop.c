#include "common/loop/loop.h"

/* Deferred work that defers more must not keep the loop from its sockets. */
#define TURN_MAX 256

struct post {
    loop_fn fn;
    void *arg;
};

static struct {
    uv_loop_t *uv;
    uv_prepare_t before_sleep;
    uv_idle_t stay_awake;
    uv_async_t posted;
    GAsyncQueue *posts;
    GQueue deferred;
} loop;

static void run_posts(uv_async_t *async)
{
    for (int left = g_async_queue_length(loop.posts); left > 0; left--) {
        g_autofree struct post *post = g_async_queue_pop(loop.posts);

        post->fn(post->arg);
    }
}

static void do_nothing(uv_idle_t *idle)
{
}

static void run_deferred(uv_prepare_t *prepare)
{
    for (unsigned left = loop.deferred.length + TURN_MAX; left > 0 && loop.deferred.head; left--) {
        struct deferred *work = loop.deferred.head->data;

        loop_undefer(work);
        work->fn(work->arg);
    }
    if (loop.deferred.head)
        uv_idle_start(&loop.stay_awake, do_nothing);
    else
        uv_idle_stop(&loop.stay_awake);
}

uv_loop_t *loop_get(void)
{
    if (!loop.uv) {
        loop.uv = uv_default_loop();
        loop.posts = g_async_queue_new();
        uv_async_init(loop.uv, &loop.posted, run_posts);
        uv_idle_init(loop.uv, &loop.stay_awake);
        uv_prepare_init(loop.uv, &loop.before_sleep);
        uv_prepare_start(&loop.before_sleep, run_deferred);
    }
    return loop.uv;
}

int64_t now_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

void loop_post(loop_fn fn, void *arg)
{
    g_async_queue_push(loop.posts, g_memdup2(&(struct post){ fn, arg }, sizeof(struct post)));
    uv_async_send(&loop.posted);
}

void loop_defer(struct deferred *work)
{
    if (work->link.data)
        return;
    work->link.data = work;
    g_queue_push_tail_link(&loop.deferred, &work->link);
}

void loop_undefer(struct deferred *work)
{
    if (!work->link.data)
        return;
    g_queue_unlink(&loop.deferred, &work->link);
    work->link.data = NULL;
}
