/* Keeps a program's certificate from running out. */
#pragma once

#include "common/pki/identity.h"

struct renewal {
    identity *me;
    /* Gives a new certificate for the same key. It may wait. */
    char *(*obtain)(void *arg, GError **err);
    /* The identity has changed. */
    void (*renewed)(void *arg);
    void *arg;
};

/* Renews it if a third of its life is over, and says whether all is well. Call it in a fiber. */
bool renewal_check(const struct renewal *self);

/* Does that for as long as the process lasts, and so must self. */
void renewal_start(const struct renewal *self);
