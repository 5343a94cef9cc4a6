/* One of a task's services, as its project or a flag declares it. */
#pragma once

#include "api/cli/options/recipe.h"
#include "api/cli/services/kinds.h"
#include "common/yaml/yaml.h"

/* Its texts are NULL unless they are given, and last as long as what they were read from. */
typedef struct service {
    const char *name;
    const struct service_kind *kind; /* NULL if it is only a template */
    char *version;
    char **models;
    struct recipe_words words; /* the template, the sizes and env */
    char **command;            /* the server's arguments; for one that has no kind */
    char *ready, *user, *scheme;
    uint32_t port, timeout_seconds;
} service;

typedef GPtrArray services;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(services, g_ptr_array_unref)

/* The `services` key, which may be NULL. */
services *services_read(const yml *node, GError **err);

/* From KIND or KIND:VERSION words, which may be NULL. */
services *services_parse(char *const *words, GError **err);

/* These last as long as the process. `ending` is such as "URL". */
const char *service_variable(const service *self, const char *ending);
const char *service_host(const service *self);
const char *service_url(const service *self);
