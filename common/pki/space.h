/*
 * A space is what one key keeps in the store: a tenant's content, or what belongs to everyone. Its
 * names are keyed hashes, so they tell whoever runs the store nothing.
 */
#pragma once

#include "common/base/method.h"
#include "common/pki/seal.h"

#define STORED_NAME_SIZE 16
#define SPACES_PREFIX "content"

typedef struct {
    uint8_t bytes[STORED_NAME_SIZE];
} stored_name;

/* In hex. */
typedef struct {
    char text[2 * STORED_NAME_SIZE + 1];
} name_text;

struct space {
    name_text cluster, name; /* its objects are under SPACES_PREFIX/CLUSTER/NAME */
    struct secret_key naming, sealing;
};

/* Fails if there are no keys. */
bool space_open(struct space *self, const PbSavedKeys *keys, bool shared, GError **err);

/* `kind` keeps apart the things that one text might stand for. */
stored_name space_name(const struct space *self, const char *kind, const char *text);

/* Of the root of a state or a template. */
stored_name space_root(const struct space *self, const char *digest);

name_text name_spell(const stored_name *name);
bool name_parse(const char *text, stored_name *name);

/* Enough of a root's name for a sweep to keep it by. */
uint64_t name_start(const stored_name *name);
