#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <sys/socket.h>

#include "common/loop/fiber.h"
#include "common/tree/path.h"

#define PARTING "\n~\n"
#define QUIET_TURNS 3

static int pick(const struct decoder *decoders, const uint8_t *data, size_t size, bool in_fiber)
{
    for (; size && decoders->letter; decoders++) {
        if (decoders->letter != (char)*data)
            continue;
        g_autoptr(GBytes) input = g_bytes_new_static(data + 1, size - 1);

        if (in_fiber)
            on_loop(decoders->decode, input);
        else
            decoders->decode(input);
    }
    return 0;
}

int decode_by_letter(const struct decoder *decoders, const uint8_t *data, size_t size)
{
    return pick(decoders, data, size, false);
}

int decode_on_loop(const struct decoder *decoders, const uint8_t *data, size_t size)
{
    return pick(decoders, data, size, true);
}

GPtrArray *pieces_of(GBytes *input)
{
    GPtrArray *pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    size_t size;
    const char *at = g_bytes_get_data(input, &size) ?: "";
    const char *end = at + size;

    /* Each is a copy, so that ASan sees a read past its end. */
    for (const char *cut; (cut = memmem(at, end - at, PARTING, strlen(PARTING)));) {
        g_ptr_array_add(pieces, g_bytes_new(at, cut - at));
        at = cut + strlen(PARTING);
    }
    g_ptr_array_add(pieces, g_bytes_new(at, end - at));
    return pieces;
}

GBytes *piece_at(const GPtrArray *pieces, unsigned index)
{
    static GBytes *empty;

    empty = empty ?: g_bytes_new_static("", 0);
    return index < pieces->len && g_bytes_get_size(pieces->pdata[index]) ? pieces->pdata[index]
                                                                         : empty;
}

char **headers_in(GBytes *lines)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_autofree char *text = text_of(lines);
    g_auto(GStrv) each = g_strsplit(text, "\n", -1);

    for (char **line = each; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, " ", 2);

        if (g_strv_length(pair) == 2)
            g_strv_builder_addv(headers, (const char **)pair);
    }
    return g_strv_builder_end(headers);
}

char *text_of(GBytes *input)
{
    return g_strndup(g_bytes_get_data(input, NULL) ?: "", g_bytes_get_size(input));
}

unsigned count_of(const char *word, GBytes *input)
{
    const char *at = g_bytes_get_data(input, NULL) ?: "", *end = at + g_bytes_get_size(input);
    unsigned count = 0;

    for (; (at = memmem(at, end - at, word, strlen(word))); at++)
        count++;
    return count;
}

struct errand {
    void (*decode)(GBytes *input);
    GBytes *input;
};

static int run_errand(void *arg)
{
    const struct errand *errand = arg;

    errand->decode(errand->input);
    return 0;
}

void on_loop(void (*decode)(GBytes *input), GBytes *input)
{
    fiber_main(run_errand, &(struct errand){ decode, input });
}

void hear_out(int socket, GByteArray *heard)
{
    uint8_t data[16384];

    for (int quiet = 0; quiet < QUIET_TURNS; quiet++) {
        fiber_yield();
        for (ssize_t size; (size = recv(socket, data, sizeof data, MSG_DONTWAIT)) > 0; quiet = 0)
            g_byte_array_append(heard, data, size);
    }
}

static char scratch[] = "/dev/shm/paddock-fuzz-XXXXXX";

static void remove_scratch(void)
{
    remove_all(AT_FDCWD, scratch);
}

const char *scratch_folder(void)
{
    if (g_str_has_suffix(scratch, "XXXXXX"))
        g_assert(g_mkdtemp(scratch) && atexit(remove_scratch) == 0);
    return scratch;
}

char *scratch_file(const char *name, GBytes *content)
{
    char *path = g_build_filename(scratch_folder(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    scoped_fd int fd = open(path, flags, 0644);
    size_t size;
    const void *data = g_bytes_get_data(content, &size) ?: "";

    if (fd < 0 && g_mkdir_with_parents(folder, 0755) == 0)
        fd = open(path, flags, 0644);
    g_assert(write(fd, data, size) == (ssize_t)size);
    return path;
}

void remove_all(int folder, const char *name)
{
    if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
        return;
    scoped_fd int inner = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(GPtrArray) names = folder_names(inner);

    for (unsigned i = 0; i < names->len; i++)
        remove_all(inner, names->pdata[i]);
    g_assert(unlinkat(folder, name, AT_REMOVEDIR) == 0);
}
