/* This program's own chain of the audit log. */
#pragma once

#include "common/base/error.h"

/* Any field may be NULL. Text of any length and origin is safe here, but never give a secret. */
struct audit_note {
    const char *type;    /* "command", "lifecycle", "operator", "egress" or "credential" */
    const char *tenant;  /* who may read it; NULL for operators alone */
    const char *sandbox; /* its id */
    const char *actor;   /* the key's id */
    const char *action;
    const char *target;
    const char *outcome; /* "ok", "allowed", "denied" or an error code's name */
    const char *detail;
};

/* On the loop. Does not wait. */
void audit_record(const struct audit_note *note);
