/* The languages that a RunRequest's code may be in. */
#pragma once

#define LANGUAGE_NAMES "python|shell|node"

/* Where the interpreter finds the code, which leaves stdin free and has no limit on its size. */
#define CODE_FD 3

struct language {
    const char *name;
    const char *argv[4];
};

/* NULL if there is none. */
const struct language *language_find(const char *name);
