/* The coding agents that Paddock knows: how each takes a prompt, a key and a login. */
#pragma once

#include "api/cli/client/client.h"

#define AGENTS_TEMPLATE "agents"
#define PROMPT_VARIABLE "PADDOCK_PROMPT_FILE"
/* Holds the agent's own login file, with a placeholder in place of each secret. */
#define LOGIN_VARIABLE "PADDOCK_AGENT_LOGIN"

struct agent_login {
    char *token;
    json_t *stand_in; /* that file, or NULL if the agent needs none */
};

struct agent {
    const char *name;
    const char *setup; /* shell lines that run first */
    /* With a prompt: the word that makes it read stdin, and those that say so already. */
    const char *batch, *const *batch_synonyms;
    /* The option that stops it asking for leave, and the starts of those that choose otherwise. */
    const char *unasking, *const *choices;
    const char *provider, *key_variable;
    /* Its login is FOLDER/login_file, where FOLDER is in the variable or else in the home. */
    const char *folder_variable, *folder, *login_file;
    bool (*read_login)(const json_t *file, const char *placeholder, struct agent_login *out,
                       GError **err);
    const char *login_domain, *const *login_rules, *login_variable;
};

/* By the program that the words run. NULL for any other, or for no words. */
const struct agent *agent_find(char *const *argv);

/* The words that run it. With `prompted`, it works from the file in PROMPT_VARIABLE and ends. */
char **agent_argv(const struct agent *self, char *const *argv, bool prompted);

/*
 * Stores the user's "key" or "login" as a grant of their own, and gives its name. *stand_in is for
 * LOGIN_VARIABLE, or NULL.
 */
const char *agent_grant(client *api, const struct agent *self, const char *kind,
                        const char **stand_in, GError **err);
