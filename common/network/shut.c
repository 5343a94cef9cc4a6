#include "common/network/shut.h"

#include "common/network/entry.h"

#define IPV4(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

#define METADATA "a cloud's metadata address, which the operator has not opened"
#define PRIVATE "a private address, which the operator has not opened"
#define RESERVED "a reserved address, which the operator has not opened"

/* A range comes before any that holds it. */
static const struct shut_range ranges[] = {
    { IPV4(169, 254, 169, 254), 32, OPENED_BY_ADDRESS, METADATA },
    { IPV4(169, 254, 170, 2), 32, OPENED_BY_ADDRESS, METADATA },
    { IPV4(168, 63, 129, 16), 32, OPENED_BY_ADDRESS, METADATA },
    { IPV4(100, 100, 100, 200), 32, OPENED_BY_ADDRESS, METADATA },
    { IPV4(100, 64, 0, 0), 18, OPENED_NEVER, "the address of a sandbox or its node" },
    /* Linux takes 0.0.0.0 for this host. */
    { IPV4(0, 0, 0, 0), 8, OPENED_NEVER, "not the address of a host" },
    { IPV4(255, 255, 255, 255), 32, OPENED_NEVER, "the broadcast address" },
    { IPV4(224, 0, 0, 0), 4, OPENED_NEVER, "a multicast address" },
    { IPV4(127, 0, 0, 0), 8, OPENED_BY_RANGE,
      "a loopback address, which the operator has not opened" },
    { IPV4(169, 254, 0, 0), 16, OPENED_BY_RANGE,
      "a link-local address, which the operator has not opened" },
    { IPV4(10, 0, 0, 0), 8, OPENED_BY_RANGE, PRIVATE },
    { IPV4(100, 64, 0, 0), 10, OPENED_BY_RANGE, PRIVATE },
    { IPV4(172, 16, 0, 0), 12, OPENED_BY_RANGE, PRIVATE },
    { IPV4(192, 168, 0, 0), 16, OPENED_BY_RANGE, PRIVATE },
    { IPV4(192, 0, 0, 0), 24, OPENED_BY_RANGE, RESERVED },
    { IPV4(192, 88, 99, 0), 24, OPENED_BY_RANGE, RESERVED },
    { IPV4(198, 18, 0, 0), 15, OPENED_BY_RANGE, RESERVED },
    { IPV4(240, 0, 0, 0), 4, OPENED_BY_RANGE, RESERVED },
};

const struct shut_range *shut_range_of(uint32_t address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        if ((address & prefix_mask(ranges[i].prefix)) == ranges[i].address)
            return &ranges[i];
    return NULL;
}
