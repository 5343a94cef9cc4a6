/* A stack to switch to and from: what fibers are made of. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>

struct context {
    jmp_buf inside;
    bool begun;
    void *stack;
    void (*entry)(void);
};

/* entry runs at the first context_enter and must never return. */
void context_init(struct context *context, void (*entry)(void));
void context_clear(struct context *context);

/* From the loop's own stack; returns when the context leaves. */
void context_enter(struct context *context);
void context_leave(struct context *context);
