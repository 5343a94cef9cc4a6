/*
 * What protobuf-c leaves unchecked in a stranger's message. It cuts a string at a NUL, accepts any
 * bytes as text, merges a repeated sub-message in quadratic time and spends a hundred bytes of
 * memory on two of input.
 */
#pragma once

#include "common/base/message.h"

/* In one message and all that it holds, in any encoding. */
#define MESSAGE_VALUES_MAX 100000
#define MESSAGE_DEPTH_MAX 32

/* Passes only what is safe to unpack. Takes linear time and no memory. */
bool pb_screen(const ProtobufCMessageDescriptor *type, GBytes *bytes, GError **err);
