/* Its longjmp refuses to go to another stack. */
#undef _FORTIFY_SOURCE

#include "common/loop/context.h"

#include <glib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* gcc has the one, and clang the other. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#else
#define __sanitizer_start_switch_fiber(...)
#define __sanitizer_finish_switch_fiber(...)
#define __lsan_register_root_region(...)
#define __lsan_unregister_root_region(...)
#define __asan_unpoison_memory_region(...)
#endif

/* Only the pages that are touched cost memory. */
#define STACK_SIZE ((size_t)512 << 10)
#define GUARD_SIZE ((size_t)4096)

static struct {
    jmp_buf outside;
    struct context *entered;
    const void *stack;
    size_t stack_size;
} loop;

static void begin(void)
{
    __sanitizer_finish_switch_fiber(NULL, &loop.stack, &loop.stack_size);
    loop.entered->entry();
}

void context_init(struct context *context, void (*entry)(void))
{
    context->entry = entry;
    context->stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (context->stack == MAP_FAILED || mprotect(context->stack, GUARD_SIZE, PROT_NONE) < 0)
        g_error("out of memory for a fiber's stack");
    __lsan_register_root_region(context->stack, STACK_SIZE);
    context->begun = false;
}

void context_clear(struct context *context)
{
    __lsan_unregister_root_region(context->stack, STACK_SIZE);
    __asan_unpoison_memory_region(context->stack, STACK_SIZE);
    munmap(context->stack, STACK_SIZE);
}

static G_GNUC_NO_INLINE void jump_to(struct context *context)
{
    /* This frame is never left, so ASan would keep any variable in it poisoned. */
    static ucontext_t first;

    if (context->begun)
        _longjmp(context->inside, 1);
    context->begun = true;
    getcontext(&first);
    first.uc_stack = (stack_t){ .ss_sp = context->stack, .ss_size = STACK_SIZE };
    makecontext(&first, begin, 0);
    setcontext(&first);
}

/* Not swapcontext, which makes a system call for the signal mask each time. */
void context_enter(struct context *context)
{
    G_GNUC_UNUSED void *saved = NULL;

    loop.entered = context;
    __sanitizer_start_switch_fiber(&saved, context->stack, STACK_SIZE);
    if (!_setjmp(loop.outside))
        jump_to(context);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

void context_leave(struct context *context)
{
    G_GNUC_UNUSED void *saved = NULL;

    __sanitizer_start_switch_fiber(&saved, loop.stack, loop.stack_size);
    if (!_setjmp(context->inside))
        _longjmp(loop.outside, 1);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}
