#include "common/loop/context.h"

#include <glib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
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
    ucontext_t outside;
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
    getcontext(&context->inside);
    context->inside.uc_stack = (stack_t){ .ss_sp = context->stack, .ss_size = STACK_SIZE };
    makecontext(&context->inside, begin, 0);
}

void context_clear(struct context *context)
{
    __lsan_unregister_root_region(context->stack, STACK_SIZE);
    __asan_unpoison_memory_region(context->stack, STACK_SIZE);
    munmap(context->stack, STACK_SIZE);
}

void context_enter(struct context *context)
{
    G_GNUC_UNUSED void *saved = NULL;

    loop.entered = context;
    __sanitizer_start_switch_fiber(&saved, context->stack, STACK_SIZE);
    swapcontext(&loop.outside, &context->inside);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

void context_leave(struct context *context)
{
    G_GNUC_UNUSED void *saved = NULL;

    __sanitizer_start_switch_fiber(&saved, loop.stack, loop.stack_size);
    swapcontext(&context->inside, &loop.outside);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}
