/* For tests with real libvirt and QEMU. They need root and the base template. */
#pragma once

#include "tests/unit/support.h"

#include "nodeagent/guests/memory_image.h"

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        g_autoptr(GError) error = NULL;                                                            \
        GError **err = &error;                                                                     \
        bool ok = (call);                                                                          \
        assert_no_error(error);                                                                    \
        assert_true(ok);                                                                           \
    } while (0)

/* Runs the suite in a fiber, on a node's state of its own, and exits. */
G_NORETURN void real_main(int (*suite)(void *unused));

/* Opens the catalog and libvirt, and gives the base template. */
const struct template *real_open(void);

/* The command must succeed. Gives its output. */
char *real_run(vm *target, const char *command);
