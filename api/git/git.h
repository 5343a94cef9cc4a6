/*
 * The one way to run this machine's git. A sandbox may have written the files where it runs, so it
 * starts no hook, monitor, pager or upkeep, and takes no plain folder for a bare repository.
 */
#pragma once

#include "common/base/error.h"

#define GIT_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct git_call {
    const char *const *words;
    const char *folder;     /* default: the current one */
    const char *const *env; /* a name, then its value, and so on */
    const char *input;
    int input_fd;   /* in place of that, unless it is 0 */
    bool shown;     /* its output goes straight to stdout */
    bool confined;  /* it reads a stranger's objects, so its memory, time and output are limited */
    bool may_fetch; /* a partial clone may ask its remote for what it lacks */
    bool may_deny;  /* a status of 1 is an answer, which sets `denied` */
    bool denied;
};

/* Its output. A failure has git's own words. */
GString *git_bytes(struct git_call *call, GError **err);

/* The same as text: less the last newline, and with a question mark for each NUL. */
char *git_text(struct git_call *call, GError **err);

/* Cuts the next line out of such output. NULL after the last. */
char *git_next_line(char **rest);
