/*
 * This program's own chain of the audit log. An entry passes the gate, goes to the spool on this
 * machine's disk, and is then sealed and shipped to the store. All of it is for the loop's thread.
 */
#pragma once

#include "common/base/method.h"
#include "common/pki/identity.h"

/* Any field may be NULL. Text of any length and origin is safe here, but never give a secret. */
struct audit_note {
    const char *type;    /* an AuditType, such as "egress" */
    const char *tenant;  /* who may read it; NULL for operators alone */
    const char *sandbox; /* its id */
    const char *actor;   /* the key's id */
    const char *action;
    const char *target;
    const char *outcome; /* "ok", "started", "allowed", "denied" or an error code's name */
    const char *detail;
    const char *name;          /* the sandbox's */
    int64_t tenant_created_us; /* 0 if it is not known */
    uint32_t untold;           /* how many more of its kind came too fast to be told of */
};

/* Does not wait. Does nothing in a program that has not called audit_start. */
void audit_record(const struct audit_note *note);

struct audit_config {
    const identity *identity;
    const char *spool;  /* a local folder, which several programs may share */
    const char *user;   /* that the program is about to become, or NULL */
    uint64_t spool_max; /* in bytes; 0 for the default */
    /* Optional. Adds what the program knows to a note that has a sandbox. */
    void (*complete)(struct audit_note *note);
};

bool audit_start(const struct audit_config *config, GError **err);

/* Makes a call of the Chains service, as uplink_call_pb does. */
typedef void *(*audit_ask_fn)(enum method_id method, const void *request, GError **err);

/* Call it for each new leader. Until the first, entries wait in the spool. */
void audit_link(audit_ask_fn ask);

/* Waits, for a second at most, until what has been recorded is shipped and anchored. */
void audit_flush(void);

/* Records no more, and does the same. */
void audit_stop(void);
