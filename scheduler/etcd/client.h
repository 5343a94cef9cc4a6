/* etcd's JSON gateway over mutual TLS, through libcurl on the loop. Calls are made from fibers. */
#pragma once

#include <jansson.h>

#include "common/loop/fiber.h"
#include "common/pki/identity.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

struct etcd;

/* Connects to nothing yet. Lasts as long as the process, and so must its arguments. */
struct etcd *etcd_new(const char *const *urls, const identity *me, GError **err);

/*
 * One attempt, on the current member, with a path such as "kv/range". Takes the request. A member
 * that fails or takes over limit_ms gives UNAVAILABLE, and the next call goes to another; the
 * request may still take effect. etcd's own errors keep their code.
 */
json_t *etcd_call(struct etcd *self, const char *path, json_t *request, int64_t limit_ms,
                  GError **err);

/*
 * The next of the keys that come after `after` and before `end`, as etcd's reply: "kvs", and "more"
 * if there are. A revision of 0 is set to the present one.
 */
json_t *etcd_page(struct etcd *self, const char *after, const char *end, int64_t *revision,
                  GError **err);

/* A call whose replies keep coming. */
typedef struct etcd_stream etcd_stream;

etcd_stream *etcd_open(struct etcd *self, const char *path, json_t *request);

/* After DEADLINE_EXCEEDED the stream is still good. */
json_t *etcd_receive(etcd_stream *self, int64_t limit_ms, GError **err);

void etcd_close(etcd_stream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(etcd_stream, etcd_close)

/* The gateway writes bytes in base64 and numbers as strings, and leaves out what is zero. */
json_t *etcd_bytes(const void *data, size_t size);
json_t *etcd_text(const char *text);
GBytes *etcd_get_bytes(const json_t *object, const char *field);
char *etcd_get_text(const json_t *object, const char *field);
int64_t etcd_get_number(const json_t *object, const char *field);

/* The store's revision when it made this reply. */
int64_t etcd_revision(const json_t *reply);
