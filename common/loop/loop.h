/* The process's one libuv loop. Its thread owns all shared state; other threads only post to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

typedef void (*loop_fn)(void *arg);

uv_loop_t *loop_get(void);

/* Monotonic, and current rather than cached. */
int64_t now_ms(void);

/* Runs fn on the loop thread, in the order posted. The only call here that any thread may make. */
void loop_post(loop_fn fn, void *arg);

/* Work for the end of this turn, before the loop sleeps. Set fn and arg; zero the rest. */
struct deferred {
    loop_fn fn;
    void *arg;
    GList link;
};

/*
 * Runs it once however often it is asked for, after what was deferred before it. Fibers run from
 * the same queue, so a flush deferred by the first write gathers the writes that follow.
 */
void loop_defer(struct deferred *work);

/* Call before freeing work that may be waiting. */
void loop_undefer(struct deferred *work);
