/* E2B's sandbox is one of Paddock's with a lease, whose notes hold what only E2B knows of. */
#pragma once

#include "common/base/method.h"
#include "common/json/json.h"

#define NOTE_TEMPLATE "e2b.1.template"
#define NOTE_METADATA "e2b.1.metadata" /* as JSON */
#define NOTE_HOST_MASK "e2b.1.host-mask"
/* Flags, which are set unless they are empty. */
#define NOTE_PUBLIC "e2b.1.public"
#define NOTE_WAKES "e2b.1.wakes"
#define NOTE_LAPSES_COLD "e2b.1.lapses-cold" /* a pause at the timeout keeps only files */
#define NOTE_COLD "e2b.1.cold"               /* so does the present or next pause */

#define E2B_LABEL "api"
#define E2B_LABEL_VALUE "e2b"
#define E2B_TIMEOUT_SECONDS 300

/* "" if it is absent. */
const char *e2b_note(const PbLease *lease, const char *name);

/* Always an object. */
json_t *e2b_metadata(const PbSandbox *sandbox);

/* Paddock's id for the first `length` bytes, or NULL if they cannot be a sandbox's. */
char *e2b_id_parse(const char *text, size_t length);

/* E2B's id for Paddock's: the same without its prefix, as a host name has to hold it. */
const char *e2b_id(const char *id);

bool e2b_fail_absent(const char *id, GError **err);

/* One that has no lease, or is lost or expired, is NOT_FOUND. */
PbSandbox *e2b_find(const char *key_hash, const char *id, GError **err);

/* Changes the lease, and sets a flag in its notes unless that is NULL. */
PbSandbox *e2b_renew(const char *key_hash, const char *id, PbLease lease, const char *flag,
                     bool value, GError **err);

/* A lease of so many seconds from now. */
PbLease e2b_term(uint32_t seconds);

/*
 * Makes it run for at least so long. *resumed says whether it was paused; if so, `cold` boots it
 * from its files.
 */
PbSandbox *e2b_wake(const char *key_hash, const char *id, uint32_t seconds, bool cold,
                    bool *resumed, GError **err);
