#include "scheduler/core/name.h"

#define NAME_LENGTH_MAX 63
#define SHA256_DIGITS 64

bool is_sandbox_id(const char *text)
{
    return g_str_has_prefix(text, SANDBOX_ID_PREFIX) &&
           strspn(text + strlen(SANDBOX_ID_PREFIX), "0123456789abcdef") == 2 * SANDBOX_ID_BYTES &&
           !text[SANDBOX_ID_SIZE - 1];
}

bool name_check(const char *what, const char *name, GError **err)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");

    if (!g_ascii_isalnum(*name) || name[length] || length > NAME_LENGTH_MAX)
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
    return (strspn(hash, "0123456789abcdef") == SHA256_DIGITS && !hash[SHA256_DIGITS]) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s must be the key's SHA-256, as %d lower-case hex digits", what, SHA256_DIGITS);
}

char *new_id(const core *c, const char *prefix, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t bytes[SANDBOX_ID_BYTES];
    GString *id = g_string_new(prefix);

    g_assert(size <= sizeof bytes);
    c->random_bytes(bytes, size);
    for (size_t i = 0; i < size; i++) {
        g_string_append_c(id, digits[bytes[i] >> 4]);
        g_string_append_c(id, digits[bytes[i] & 15]);
    }
    return g_string_free(id, FALSE);
}

int64_t new_created_us(core *c)
{
    c->last_created_us = MAX(c->wall_us, c->last_created_us + 1);
    return c->last_created_us;
}
