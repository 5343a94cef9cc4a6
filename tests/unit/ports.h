/* For tests that start servers. */
#pragma once

#include "tests/unit/support.h"

#include <netinet/in.h>

#include "common/base/fd.h"
#include "common/loop/fiber.h"

/* A loopback port that was free just now. */
static inline int free_port(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    scoped_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

/* Lets the loop run until the condition holds, which must be within 30 s. */
#define eventually(condition)                                                                      \
    for (int64_t give_up = now_ms() + 30000; !(condition); fiber_sleep(5, NULL))                   \
    assert_true(now_ms() < give_up && #condition)
