/* References to images, such as python:3.12, and the registries that they name. */
#pragma once

#include "common/base/error.h"

typedef struct reference {
    char *registry;   /* "docker.io" */
    char *repository; /* "library/python" */
    char *version;    /* ":3.12" or "@sha256:HEX" */
    char *full;       /* "docker.io/library/python:3.12" */
    char *name;       /* "python:3.12": the shortest form with a tag, the same for each spelling */
} reference;

/* Whether a template's name is meant as one. A bare word is not, so a typing slip pulls nothing. */
bool is_reference(const char *text);

reference *reference_parse(const char *text, GError **err);
void reference_free(reference *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reference, reference_free)

/* HOST[:PORT] as a reference spells it. With `pattern`, *.HOST[:PORT] will do too. */
char *registry_parse(const char *text, bool pattern, GError **err);

/* Whether a list of patterns covers an address. A pattern without a port stands for 443. */
bool registries_allow(const char *const *patterns, const char *host, unsigned port);

/* The same for HOST[:PORT]. */
bool registries_include(const char *const *patterns, const char *registry);
