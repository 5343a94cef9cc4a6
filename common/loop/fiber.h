/*
 * Fibers: work with several steps, written top to bottom, on the loop thread.
 *
 * A fiber runs until it waits, so shared state needs no lock between waits, and may have changed
 * after one. Every wait that takes a GError fails with CANCELED or DEADLINE_EXCEEDED once the
 * fiber is cancelled or past its deadline. Waking and spawning never run a fiber at once, so
 * callbacks may do both.
 */
#pragma once

#include "common/base/error.h"
#include "common/loop/loop.h"

#define NO_DEADLINE INT64_MAX
#define REQUEST_ID_MAX 64

typedef struct fiber fiber;

/* Runs the loop until fn, in the first fiber, returns; gives what it returned. */
int fiber_main(int (*fn)(void *arg), void *arg);

/* Starts a fiber that nobody waits for. The pointer is good until fn returns. */
fiber *fiber_go(loop_fn fn, void *arg);

/* Starts a fiber with the caller's deadline and request id. Join or stop it exactly once. */
fiber *fiber_spawn(loop_fn fn, void *arg);

/* Waits for a spawned fiber, whatever the caller's own deadline, and frees it. */
void fiber_join(fiber *f);

/* Cancels and joins. Accepts NULL. */
void fiber_stop(fiber *f);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fiber, fiber_stop)

/* Makes its current wait, and every later one, fail. */
void fiber_cancel(fiber *f);

/* NULL in a callback or on another thread. */
fiber *fiber_current(void);

/* Fails as a wait would, without waiting. */
bool fiber_check(GError **err);

bool fiber_sleep(int64_t ms, GError **err);

/* Lets the loop serve its sockets, and other fibers run. */
void fiber_yield(void);

/* On the scale of now_ms. */
int64_t fiber_deadline(void);

/* What log lines and outgoing calls carry; "" if there is none. */
const char *fiber_request_id(void);
void fiber_set_request_id(const char *id);

/* Limits that last for a block: g_auto(fiber_scope) limit = fiber_limit(500); */
typedef struct {
    int64_t deadline;
    bool shielded;
} fiber_scope;

/* The deadline is at most ms from now. */
fiber_scope fiber_limit(int64_t ms);

/* For clean-up: cancellation is held back, and the deadline is exactly ms from now. */
fiber_scope fiber_shield(int64_t ms);

void fiber_scope_end(fiber_scope *outer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fiber_scope, fiber_scope_end)

/* Fibers waiting for something to change. Zero is empty; it must outlive its waiters' wake-up. */
struct waitq {
    GQueue waiters;
};

/* Check the condition again afterwards: while (!ready) if (!waitq_wait(...)) return false; */
bool waitq_wait(struct waitq *q, GError **err);
void waitq_wake(struct waitq *q);

/* Held across waits. Zero is unlocked. */
struct fiber_lock {
    bool held;
    struct waitq released;
};

bool fiber_lock(struct fiber_lock *lock, GError **err);
void fiber_unlock(struct fiber_lock *lock);

/*
 * Runs a blocking call on a pooled thread and waits for it, whatever the deadline. fn must touch
 * nothing that other fibers change.
 */
bool fiber_offload(bool (*fn)(void *arg, GError **err), void *arg, GError **err);
