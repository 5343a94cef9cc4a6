/* What the audit log may know of any request or reply. */
#pragma once

#include "common/base/method.h"

/* A string field at the top of a message; NULL if there is none, or it is empty. */
const char *text_field(const void *message, const char *name);

/* The message that a stream's first one wraps as `start`, or else that one itself. */
const void *unwrapped(const void *request);

/*
 * The request's command line or other subject, and what else it sets as NAME=VALUE words. Text is
 * given only for the fields that are known to hold no secret; of the rest, only that they are set.
 */
void summarise(const void *request, GString *target, GString *detail);
