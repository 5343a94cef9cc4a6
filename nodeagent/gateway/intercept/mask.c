#include "nodeagent/gateway/intercept/mask.h"

#include "common/pki/seal.h"

#define SECRET_MIN 8
/* Fewer bytes match by chance too often to delay a stream for, and give little away. */
#define HELD_MIN 4

struct mask {
    GPtrArray *secrets;
    GString *tail; /* the end of the stream so far, if a secret starts with it */
    size_t passed; /* how much of that has gone out already */
};

mask *mask_new(void)
{
    mask self = { g_ptr_array_new_with_free_func((GDestroyNotify)secret_text_free),
                  g_string_new(NULL) };

    return g_memdup2(&self, sizeof self);
}

void mask_free(mask *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->secrets);
    g_string_free(self->tail, TRUE);
    g_free(self);
}

void mask_add(mask *self, const char *secret)
{
    if (strlen(secret) >= SECRET_MIN &&
        !g_ptr_array_find_with_equal_func(self->secrets, secret, g_str_equal, NULL))
        g_ptr_array_add(self->secrets, g_strdup(secret));
}

void mask_text(const mask *self, GString *text)
{
    const char *end = text->str + text->len;

    for (unsigned i = 0; i < self->secrets->len; i++) {
        const char *secret = self->secrets->pdata[i];
        size_t size = strlen(secret);

        for (char *at = text->str; (at = memmem(at, end - at, secret, size)); at += size)
            memset(at, '*', size);
    }
}

/* The longest end of the text that a secret starts with. */
static size_t unfinished_size(const mask *self, const GString *text)
{
    size_t longest = 0;

    for (unsigned i = 0; i < self->secrets->len; i++) {
        const char *secret = self->secrets->pdata[i];
        size_t most = strlen(secret) - 1;

        for (size_t size = MIN(most, text->len); size > longest; size--)
            if (memcmp(text->str + text->len - size, secret, size) == 0)
                longest = size;
    }
    return longest;
}

void mask_part(mask *self, GString *part, bool more_must_come)
{
    g_string_prepend_len(part, self->tail->str, (gssize)self->tail->len);
    mask_text(self, part);

    size_t tail = unfinished_size(self, part), start = part->len - tail;
    size_t end = more_must_come && tail >= HELD_MIN ? MAX(start, self->passed) : part->len;

    g_string_append_len(g_string_truncate(self->tail, 0), part->str + start, (gssize)tail);
    g_string_erase(g_string_truncate(part, end), 0, (gssize)self->passed);
    self->passed = end - start;
}
