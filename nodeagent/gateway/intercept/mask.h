/*
 * Overwrites secrets that a server sends back with as many stars, so that lengths and frames stay
 * right. It does no I/O.
 */
#pragma once

#include "common/base/error.h"

typedef struct mask mask;

mask *mask_new(void);

/* Accepts NULL. */
void mask_free(mask *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mask, mask_free)

/* One under 8 bytes is ignored: it would match innocent text. */
void mask_add(mask *self, const char *secret);

/* For text that stands alone. */
void mask_text(const mask *self, GString *text);

/*
 * For the next part of a stream. If more must come, an end that looks like the start of a secret
 * is held over for the next part. Otherwise only the rest of such a secret can be overwritten.
 */
void mask_part(mask *self, GString *part, bool more_must_come);
