/* The sandboxes that this node holds. Each has one operation at a time. */
#pragma once

#include "nodeagent/guests/accelerator.h"
#include "nodeagent/guests/memory_image.h"

/* Counted. One that has ended is no longer found, and its disk goes with the last reference. */
typedef struct sandbox {
    PbPlacement *placement;
    PbSandboxState state;
    disk *disk;
    vm *vm; /* while it runs; stopped only by the fiber that watches it, under `busy` */
    PbSavedState *pause; /* while it is paused; see lifecycle/pause.h */
    unsigned pauses;     /* so far */
    bool sealed;
    bool dozing;         /* the pause is this node's secret; see lifecycle/doze.h */
    int64_t doze_try_ms; /* the next is no sooner */
    bool moving;         /* it was paused only to go on elsewhere */
    bool left;           /* it lives on elsewhere, and its commands' records here are going */
    bool held;           /* its guest was restored, and its processes wait for its network */
    struct fiber_lock busy;
    bool reserved;     /* it counts against the node's capacity */
    bool claimed;      /* by this process */
    unsigned commands; /* running now */
    unsigned detached; /* commands that run with no caller */
    int64_t used_ms;   /* when it started, or its last command ended */
    bool attached;     /* an ephemeral sandbox has had its one command */
    bool ended;
    const char *killed_for;    /* why the node is stopping its guest, or NULL */
    PbSandboxNetwork *network; /* NULL for none; the scheduler may replace it during any wait */
    struct egress *egress;
    GHashTable *routes; /* to or from companions, as last heard; may be NULL */
    unsigned reviews;   /* of its companions: asked for since the one under way began */
    struct decisions *decisions;
    struct meter *meter; /* once it has had a guest */
    unsigned installs;   /* of packages: under way, or waiting for `installing` */
    struct fiber_lock installing;
    struct {
        struct fiber_lock lock; /* for one save; taken before `busy` */
        unsigned captures;      /* so far */
        int64_t saved_us;       /* when the last save that worked began */
        bool closing;           /* the sandbox is over, and stays only until they are saved */
        GError *failure;        /* of the last try at that */
        int64_t retry_ms;
    } volumes;
} sandbox;

sandbox *sandbox_ref(sandbox *self);
void sandbox_unref(sandbox *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sandbox, sandbox_unref)

/* What nodeagent/lifecycle does for a sandbox. It needs the folders that stand on this one. */
struct lifecycle {
    bool (*run)(sandbox *self, GError **err); /* under `busy`: resumes or boots it if need be */
    void (*ended)(sandbox *self);
    void (*freed)(sandbox *self);
};

/* Call it first. Keeps the pointer. */
void sandboxes_live_by(const struct lifecycle *rules);

/* For guests started from now on. Keeps the pointer. */
void sandboxes_use(const struct accelerator *chosen);
const struct accelerator *sandboxes_accelerator(void);

/* Borrowed pointers; free only the list. */
GList *sandboxes_list(void);

/* Borrowed; NULL if there is none. */
sandbox *sandbox_find(const char *id);

/* Takes `busy` once a guest that has ended is cleared away. Fails if the sandbox is over. */
bool sandbox_lock(sandbox *self, GError **err);

/* The same, having resumed or booted the sandbox. Its vm is then there until unlock. */
bool sandbox_lock_running(sandbox *self, GError **err);

/* Lays an error over `ok` and its own, if it has gone on elsewhere meanwhile. Accepts NULL. */
bool sandbox_check_here(const sandbox *self, bool ok, GError **err);

/* With `busy` held: wakes it if it dozes, which is not a use of it. Failing that, it is paused. */
void sandbox_rouse(sandbox *self);

/* Only resumes or boots it. */
bool sandbox_wake(sandbox *self, GError **err);

/* It never runs again. Does not wait. */
void sandbox_end(sandbox *self);

/* These are for its lifecycle. The table holds the one reference to a new sandbox. */
sandbox *sandbox_add(const PbPlacement *placement, PbSandboxState state);
bool sandbox_check_alive(const sandbox *self, GError **err);
void sandbox_set_state(sandbox *self, PbSandboxState state);
void sandbox_reserve(sandbox *self, bool reserved);

/* Its guest is gone, so it is paused or stopped, unless it dozes. */
void sandbox_rest(sandbox *self);

/* The class that a sandbox of these settings is cloned from. */
struct size_class sandbox_class(const struct template *template, const PbSettings *settings);
