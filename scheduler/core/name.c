#include "scheduler/core/name.h"

#include "common/base/hex.h"
#include "common/base/validate.h"

bool is_sandbox_id(const char *text)
{
    return g_str_has_prefix(text, SANDBOX_ID_PREFIX) &&
           is_hex(text + strlen(SANDBOX_ID_PREFIX), 2 * SANDBOX_ID_BYTES);
}

bool name_check(const char *what, const char *name, GError **err)
{
    if (!is_name(name, "._-"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%.80s\" is not a %s name; use 1 to %d letters, digits, '.', '_' and '-', "
                    "starting with a letter or digit",
                    name, what, NAME_LENGTH_MAX);
    if (is_sandbox_id(name))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%s\" has the form of a sandbox id; choose another name", name);
    return true;
}

bool target_check(const char *target, GError **err)
{
    return is_sandbox_id(target) || name_check("sandbox", target, err);
}

bool key_hash_check(const char *what, const char *hash, GError **err)
{
    return is_sha256(hash) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s must be the key's SHA-256, as %d lower-case hex digits", what, SHA256_DIGITS);
}

char *new_id(const core *c, const char *prefix, size_t size)
{
    uint8_t bytes[SANDBOX_ID_BYTES];

    g_assert(size <= sizeof bytes);
    c->random_bytes(bytes, size);
    return hex_after(prefix, bytes, size);
}

int64_t new_created_us(core *c)
{
    c->last_created_us = MAX(c->wall_us, c->last_created_us + 1);
    return c->last_created_us;
}
