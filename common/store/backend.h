/* What a kind of store provides. Each call is as its namesake in store.h. */
#pragma once

#include "common/store/store.h"

struct store_backend {
    bool (*open)(const char *setting, GError **err);
    bool (*put_new)(const char *key, GBytes *value, GError **err);
    GBytes *(*get)(const char *key, size_t most, GError **err);
    bool (*size)(const char *key, uint64_t *size, GError **err);
    /* Appends struct store_object. Without `scan`, prefixes too, and only the names are set. */
    bool (*list)(const char *prefix, bool scan, GArray *into, GError **err);
    bool (*delete)(const char *key, GError **err);
    bool (*prune)(const char *prefix, GError **err);
};

extern const struct store_backend folder_backend, s3_backend;

/* Each is false. */
bool fail_no_object(const char *key, GError **err);
bool fail_oversized(const char *key, GError **err);
