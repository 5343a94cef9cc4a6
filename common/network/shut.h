/* The addresses that no sandbox reaches by its own policy. */
#pragma once

#include "common/base/error.h"

enum opening {
    OPENED_BY_RANGE,   /* by any reachable range that holds it */
    OPENED_BY_ADDRESS, /* only by naming the one address, so never by accident */
    OPENED_NEVER,
};

struct shut_range {
    uint32_t address;
    unsigned prefix;
    enum opening opening;
    const char *reason;
};

/* The narrowest that holds the address, or NULL if it is public. */
const struct shut_range *shut_range_of(uint32_t address);
