/*
 * Gives a sandbox a repository of its own, with the history of one or two commits and nothing else
 * of the user's. Packs are indexed here and refs are written as files, so that a sandbox that has
 * most of it already starts at most one program.
 */
#pragma once

#include "api/cli/checkouts/branch.h"
#include "api/cli/checkouts/guest.h"

struct checkout {
    const repo *from;
    struct branch head;       /* with no name, HEAD is detached */
    struct branch base;       /* may be empty */
    const char *name, *email; /* of whoever commits there */
};

/* Reads those two from the user's settings. */
bool checkout_read_author(struct checkout *self, GError **err);

/* Makes the repository and its files. */
bool checkout_create(const struct checkout *self, const struct guest *in, GError **err);

/* The same where a checkout of `had` is parked. */
bool checkout_update(const struct checkout *self, const struct guest *in, const char *had,
                     GError **err);

/* Makes whatever the folder holds now no part of the work: it is ignored, or put back. */
bool checkout_settle(const struct guest *in, GError **err);

/* For a snapshot. It then has no HEAD until it is updated. */
bool checkout_park(const struct guest *in, GError **err);
