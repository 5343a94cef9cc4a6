/*
 * The names that one sandbox has looked up. Each has a stand-in address, so that a connection to
 * it says which name is meant, whatever its protocol and however many names share a server.
 */
#pragma once

#include "nodeagent/gateway/resolver.h"

/* Past this, the one that has gone unused for longest is forgotten. */
#define NAMES_MAX 4096

/* Good until the next call that adds one. */
struct known_name {
    char *name;
    uint32_t stand_in;
    struct resolution resolution;
    GList link;
};

typedef struct names names;

names *names_new(void);
void names_free(names *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(names, names_free)

/* Finds it, or adds it. */
struct known_name *names_get(names *self, const char *name);

/* The name with that stand-in, or else the last that resolved to it, or NULL. */
struct known_name *names_at(names *self, uint32_t address);

void names_set_resolution(names *self, const char *name, const struct resolution *found);

/* Asks only if the last answer has expired. */
bool names_resolve(names *self, const char *name, struct resolution *found, GError **err);

/* What the name gets unless another has it, from any gateway: guests keep them across restarts. */
uint32_t stand_in_for(const char *name);
bool is_stand_in(uint32_t address);
