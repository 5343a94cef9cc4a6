/*
 * The table of every method, generated from the protos.
 *
 * pb.h has macros for each program. NODE_METHODS(UNARY, STREAM) declares its handlers, from rows of
 * (id, name, Request, Response). DISPATCH_NODE_UNARY(id, prefix, ...), or _STREAM, returns
 * prefix_name(...) if the id is one of those. So a method without a handler does not link.
 */
#pragma once

#include "pb.h"

struct method {
    enum method_id id;
    const char *path;    /* "/paddock.v1.SandboxService/Run" */
    const char *service; /* "SandboxService" */
    const ProtobufCMessageDescriptor *request;
    const ProtobufCMessageDescriptor *response;
    bool client_streams;
    bool server_streams;
    bool public;  /* the rest are between Paddock's own programs */
    bool foreign; /* public, but not in paddock.v1: see api/server/foreign.h */
    PbRole role;
    bool enrols;
    bool whole_node;
    PbRoute route;
    bool idempotent;
    const char *audit;
};

extern const struct method methods[METHOD_COUNT];

/* NULL if there is none. */
const struct method *method_find(const char *path);

/* What the JSON mapping needs beyond protobuf-c's descriptor, for each public message. */
struct json_type {
    const ProtobufCMessageDescriptor *type;
    bool map_entry;
    const char *const *names; /* lowerCamelCase, in the order of type->fields */
};

/* Ends with a row of zeros. */
extern const struct json_type json_types[];
