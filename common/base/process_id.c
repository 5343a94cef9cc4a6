#include "common/base/process_id.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/random.h"

#define RANDOM_BYTES ((size_t)7)
#define DIGITS (NODE_TAG_DIGITS + 2 * RANDOM_BYTES)

/* FNV-1a, which is quick enough to try on every node of a fleet. Stored ids depend on it. */
uint64_t node_tag_of(const char *node)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *node; node++)
        hash = (hash ^ (uint8_t)*node) * UINT64_C(0x100000001b3);
    return hash & ((UINT64_C(1) << (4 * NODE_TAG_DIGITS)) - 1);
}

char *process_id_new(const char *node, const char *sandbox)
{
    g_autofree char *prefix =
        g_strdup_printf(PROCESS_ID_PREFIX "%0*" PRIx64, NODE_TAG_DIGITS, node_tag_of(node));
    g_autofree char *id = random_id(prefix, RANDOM_BYTES);

    return g_strdup_printf("%s%.*s", id, SANDBOX_TAG_DIGITS,
                           sandbox ? strchr(sandbox, '-') + 1 : "");
}

bool process_id_read(const char *id, uint64_t *node_tag, GError **err)
{
    const char *digits =
        g_str_has_prefix(id, PROCESS_ID_PREFIX) ? id + strlen(PROCESS_ID_PREFIX) : "";
    size_t count = strspn(digits, "0123456789abcdef");

    if ((count != DIGITS && count != DIGITS + SANDBOX_TAG_DIGITS) || digits[count])
        return fail(err, CODE_INVALID_ARGUMENT,
                    "process: give an id as `paddock ps` shows it: \"" PROCESS_ID_PREFIX
                    "\" and %zu or %zu hex digits",
                    DIGITS, DIGITS + SANDBOX_TAG_DIGITS);
    g_autofree char *tag = g_strndup(digits, NODE_TAG_DIGITS);
    *node_tag = g_ascii_strtoull(tag, NULL, 16);
    return true;
}

char *process_id_sandbox_tag(const char *id)
{
    const char *digits = id + strlen(PROCESS_ID_PREFIX) + DIGITS;

    return g_strconcat(*digits ? "sb-" : "", digits, NULL);
}
