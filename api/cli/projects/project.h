/* A working tree's .paddock/project.yaml. Reading it has no effect; trust.h says when it counts. */
#pragma once

#include "api/cli/checkouts/repo.h"
#include "api/cli/options/recipe.h"
#include "api/cli/services/service.h"
#include "api/cli/tools/choice.h"
#include "common/yaml/yaml.h"

#define PROJECT_FILE ".paddock/project.yaml"

/* Each is NULL if the file does not give it. */
typedef struct project {
    const repo *repo;
    yml *root;
    struct recipe_words words; /* as flags would give them */
    struct tool_words tools;
    char **caches, **watch;
    services *services;       /* may be empty, but is never NULL */
    const char *prepare_file; /* as it is written */
    char *prepare;            /* that script's text */
    char *policy;             /* the text of the file at words.policy */
    GChecksum *digest;        /* of the file, and of each that it names but the prompt */
} project;

bool project_exists(const repo *in);
project *project_read(const repo *in, GError **err);

/* Sets *path to its default prompt file, if it has one. */
bool project_find_prompt(const project *self, const char **path, GError **err);

void project_free(project *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(project, project_free)
