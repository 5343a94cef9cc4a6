/* Makes a template, and puts its layers and manifest in the store. */
#pragma once

#include "common/pki/space.h"
#include "nodeagent/storage/manifest.h"

/* One of the first three is set. */
struct template_source {
    const char *recipe;        /* the name of a built-in one */
    const char *image;         /* a reference with its registry spelled out */
    const char *archive;       /* the path of a Docker or OCI archive */
    bool anew;                 /* a recipe is built again, with the latest packages */
    const struct space *space; /* of the tenant whose it is to be, or everyone's */
    /* For an image. The user is NULL if the tenant has no login there. */
    const char *user, *password;
    /* HOST[:PORT] or *.HOST: all that a pull may reach, its redirects and token servers too. */
    const char *const *registries;
};

/* Is given a line for people. Runs on the loop, and must not wait. */
typedef void (*template_progress_fn)(const char *line, void *arg);

/* Gives its digest, and its layers' size in all. The work ends if the fiber is cancelled. */
char *template_make(const struct template_source *source, template_progress_fn progress, void *arg,
                    uint64_t *size, GError **err);

/* The built-in recipes' names. */
GStrv template_recipes(void);
