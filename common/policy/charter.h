/* A charter is a policy document, as docs/policy.md describes it, read and ready to decide by. */
#pragma once

#include "common/policy/pattern.h"

#define CHARTER_BYTES_MAX ((size_t)64 << 10)

enum ruling {
    RULING_ALLOW,
    RULING_AUDIT,
    RULING_DENY,
    RULING_BLOCK
};

extern const char *const ruling_names[];

enum comparison {
    COMPARE_EQ,
    COMPARE_NE,
    COMPARE_GT,
    COMPARE_LT,
    COMPARE_GTE,
    COMPARE_LTE,
    COMPARE_IN,
    COMPARE_NOT_IN,
    COMPARE_CONTAINS,
    COMPARE_MATCHES,
};

/* Those that Paddock sets. A rule may name any other, which only a caller's context can hold. */
enum field {
    FIELD_ACTION,
    FIELD_AGENT_ID,
    FIELD_TEMPLATE,
    FIELD_CODE,
    FIELD_LANGUAGE,
    FIELD_TERMINAL,
    FIELD_DETACH,
    FIELD_PACKAGE,
    FIELD_TOOL_NAME,
    FIELD_TOOL_ARGS,
    FIELD_OTHER,
};

extern const char *const field_names[];

struct rule {
    const char *name, *message, *field_name;
    enum field field;
    enum comparison comparison;
    const yml *value;
    pattern *pattern;
    enum ruling action;
    double priority;
};

/* Counted, and never changed. A cap of 0 is none. */
typedef struct charter {
    const char *name;
    enum ruling otherwise;
    double max_cpu, max_memory_mib, timeout_seconds;
    double max_tool_calls; /* negative for no limit */
    bool network_open;
    char **hosts, **tools;
    struct rule *rules; /* in the order that they are tried */
    size_t rule_count;
    GPtrArray *notes;
    yml *source;
} charter;

/* Fails with INVALID_ARGUMENT, the line and the cause. */
charter *charter_read(const char *text, GError **err);

/* The same, from a small cache of the loop's thread. Leaves *found alone if the text is empty. */
bool charter_find(const char *text, charter **found, GError **err);

void charter_unref(charter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(charter, charter_unref)

/* Those that bind one sandbox. Either may be NULL, and each must permit. */
enum {
    CHARTER_OF_TENANT,
    CHARTER_OF_SANDBOX,
    CHARTER_COUNT
};

typedef struct {
    charter *of[CHARTER_COUNT];
} charters;

bool charters_find(const char *tenants, const char *own, charters *found, GError **err);
void charters_clear(charters *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(charters, charters_clear)

/* Refuses, as a tenant's, a document in which a caller's own word would lift a denial. */
bool charter_check_binding(const charter *self, GError **err);

bool charter_lists_tool(const charter *self, const char *name);

/* Always false, with PERMISSION_DENIED. `which` is a CHARTER_OF. */
#define charter_deny(all, which, err, ...)                                                         \
    (charter_set_denial(all, which, err, __VA_ARGS__), failed())
void charter_set_denial(const charters *all, int which, GError **err, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
