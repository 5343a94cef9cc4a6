/* Calls to paddock.v1 for a visit, and what their failures mean to E2B's clients. */
#pragma once

#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/visit.h"
#include "common/base/method.h"
#include "common/json/json.h"
#include "common/loop/stream.h"

#define ENVD_TOO_OLD                                                                               \
    "the sandbox was started by an older Paddock; to boot it from its files, pause it with "       \
    "keepMemory set to false, and connect again"

/*
 * These take the request as JSON, so that what a client sent can be put in it unchecked. They
 * consume it, and add `sandbox` if the message has that field.
 */
void *envd_ask(const struct e2b_visit *visit, enum method_id method, json_t *request, GError **err);
stream *envd_open(const struct e2b_visit *visit, enum method_id method, json_t *request,
                  GError **err);

/* Sends on a call of ours. If that is over, the failure is its status. */
bool envd_feed(stream *call, const void *message, GError **err);

/* Waits for the status of a call that has no more to say. */
bool envd_await_end(stream *call, GError **err);

typedef bool (*envd_ping_fn)(void *arg, GError **err);

/* The next message, which must come. `ping` is called after each `quiet_ms` without it. */
void *envd_expect(stream *from, const ProtobufCMessageDescriptor *type, int64_t quiet_ms,
                  envd_ping_fn ping, void *arg, GError **err);

/* Whether a file call failed with this errno. */
bool envd_failed_with(const GError *error, int cause);

/* Gives the error the code that E2B has for it. True if it means that the sandbox is gone. */
bool envd_judge(const struct e2b_visit *visit, GError **err);

/* A member that is text without a NUL; "" if it is absent. */
const char *envd_text(const json_t *object, const char *key, GError **err);
