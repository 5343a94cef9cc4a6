/*
 * Protobuf messages. The generated pb.h gives paddock.v1.Sandbox the short name PbSandbox, with
 * g_autoptr support; enum values and oneof cases become PB_ROLE_MEMBER and PB_RUN_EVENT_OUTPUT.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base/error.h"

#define PB_INIT(name) PB_INIT_##name
#define PB_TYPE(name) PB_TYPE_##name

/* The largest message on any hop. A RunResponse of nothing but NULs takes a little over 8 MiB. */
#define MESSAGE_MAX ((size_t)10 << 20)

GBytes *pb_pack(const void *message);

/* Free the result with pb_free. Malformed bytes are INVALID_ARGUMENT. */
void *pb_unpack(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **err);

/* A deep copy; free it with pb_free. */
void *pb_copy(const void *message);

/* Whether they pack equally. Either may be NULL. */
bool pb_equal(const void *first, const void *second);

/* Frees a message and all that it points to, which must come from malloc. Accepts NULL. */
void pb_free(void *message);

/* The same for the message that a variable points to, as g_autoptr does. */
static inline void pb_clear(void *variable)
{
    pb_free(*(void **)variable);
}

/* Whether a repeated string field holds that word. */
bool words_contain(char *const *words, size_t count, const char *word);

/* SANDBOX_STATE_RUNNING as "running". */
char *pb_enum_word(const ProtobufCEnumDescriptor *type, int value);

/* For one whose type is not known: scoped_pb void *request = pb_unpack(method->request, ...); */
#define scoped_pb __attribute__((cleanup(pb_clear)))
