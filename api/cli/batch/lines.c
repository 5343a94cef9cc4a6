#include "api/cli/batch/lines.h"

#include "common/base/text.h"
#include <errno.h>
#include <unistd.h>

#define CHUNK ((size_t)64 << 10)

struct reader {
    GString *pending;
    size_t number, longest;
    line_fn each;
    void *arg;
};

static bool deliver(struct reader *self, bool whole, GError **err)
{
    const GString *text = self->pending;
    size_t skip = g_str_has_prefix(text->str, BOM) ? strlen(BOM) : 0;
    g_autoptr(GBytes) bytes = g_bytes_new_static(text->str + skip, text->len - skip);

    if (skip + strspn(text->str + skip, " \t\r\n") < text->len &&
        !self->each(&(struct line){ self->number, bytes, whole }, self->arg, err))
        return false;
    g_string_truncate(self->pending, 0);
    self->number++;
    return true;
}

static bool feed(struct reader *self, const char *data, size_t size, GError **err)
{
    while (size) {
        const char *newline = memchr(data, '\n', size);
        size_t taken = newline ? (size_t)(newline - data) + 1 : size;

        g_string_append_len(self->pending, data, (gssize)taken);
        if (self->pending->len > self->longest)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "the line is over %zu MiB; put each object on a line of its own",
                        self->longest >> 20);
        if (newline && !deliver(self, true, err))
            return false;
        data += taken;
        size -= taken;
    }
    return true;
}

bool lines_read(int fd, const char *path, size_t longest, line_fn each, void *arg, GError **err)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(CHUNK);
    struct reader self = { pending, 1, longest, each, arg };
    ssize_t count;

    do {
        if ((count = TEMP_FAILURE_RETRY(read(fd, chunk, CHUNK))) < 0)
            return fail_errno(err, "read %s", path);
        if (!(count ? feed(&self, chunk, count, err) : deliver(&self, false, err)))
            return fail_within(err, "%s:%zu: ", path, self.number);
    } while (count);
    return true;
}
