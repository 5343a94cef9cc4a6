/* A store in a new folder, with the spaces of two tenants. */
#pragma once

#include "tests/unit/support.h"

#include "nodeagent/content/root.h"

#define MIB ((size_t)1 << 20)

extern struct space acme, other;
extern GError *error;

int world_begin(void **state);
int world_end(void **state);
#define in_new_store(test) cmocka_unit_test_setup_teardown(test, world_begin, world_end)

/* Bytes that do not compress. */
GBytes *noise(unsigned seed, size_t size);

/* Takes the content, writes a file that is named by its digest, and gives that, interned. */
const char *file_of(GBytes *content);

/* Stores a state of that one part. */
bool put_state(const struct space *space, const char *name, const char *part);

/* NULL, with `error` set, if it cannot be fetched. */
GBytes *fetched(const struct space *space, const char *part);
void assert_whole(const struct space *space, const char *name, const char *part);

/* The paths of a space's objects of that kind, and their size in all. */
GStrv paths_in(const struct space *space, const char *kind);
uint64_t bytes_in(const struct space *space, const char *kind);
