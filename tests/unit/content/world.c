#include "tests/unit/content/world.h"

#include <sys/mman.h>

#include "common/base/fd.h"
#include "common/store/store.h"
#include "nodeagent/content/hash.h"

struct space acme, other;
GError *error;
static char *folder;

static void open_space(struct space *space, uint8_t tenant)
{
    static uint8_t clusters;
    uint8_t own[32] = { tenant }, cluster[32] = { clusters += space == &acme };
    PbSavedKeys keys = { .tenant = { sizeof own, own }, .cluster = { sizeof cluster, cluster } };

    assert_true(space_open(space, &keys, false, NULL));
}

int world_begin(void **state)
{
    folder = g_dir_make_tmp("paddock-content-XXXXXX", NULL);
    assert_int_equal(chdir(folder), 0);
    store_open("store");
    open_space(&acme, 1);
    open_space(&other, 2);
    return 0;
}

int world_end(void **state)
{
    g_spawn_sync("/", (char *[]){ "/bin/rm", "-rf", folder, NULL }, NULL, 0, NULL, NULL, NULL, NULL,
                 NULL, NULL);
    g_free(folder);
    return 0;
}

GBytes *noise(unsigned seed, size_t size)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    uint32_t *words = g_malloc(size + sizeof *words);

    for (size_t i = 0; i <= size / sizeof *words; i++)
        words[i] = g_rand_int(dice);
    return g_bytes_new_take(words, size);
}

const char *file_of(GBytes *content)
{
    g_autoptr(GBytes) taken = content;
    size_t size;
    const char *data = g_bytes_get_data(taken, &size) ?: "";
    g_autofree char *digest = data_digest(data, size);

    assert_true(g_file_set_contents_full(digest, data, (gssize)size, 0, 0600, NULL));
    return g_intern_string(digest);
}

bool put_state(const struct space *space, const char *name, const char *part)
{
    g_autoptr(GBytes) manifest = g_bytes_new(part, strlen(part) + 1);

    return root_put(space, &(struct root){ name, manifest, &(struct root_part){ part, part }, 1 },
                    &error);
}

GBytes *fetched(const struct space *space, const char *part)
{
    scoped_fd int fd = memfd_create("fetched", 0);

    if (!part_get(space, part, fd, &error))
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return g_mapped_file_get_bytes(file);
}

void assert_whole(const struct space *space, const char *name, const char *part)
{
    g_autoptr(GBytes) manifest = root_get(space, name, &error);
    assert_no_error(error);
    assert_string_equal(g_bytes_get_data(manifest, NULL), part);
    g_autoptr(GBytes) content = fetched(space, part);
    assert_no_error(error);
    g_autofree char *digest =
        data_digest(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    assert_string_equal(digest, part);
}

GStrv paths_in(const struct space *space, const char *kind)
{
    g_autofree char *prefix = object_key(space, kind, NULL);
    GStrv paths = store_list(prefix, NULL);

    for (char **path = paths; *path; path++) {
        g_autofree char *name = *path;

        *path = g_build_filename("store", prefix, name, NULL);
    }
    return paths;
}

uint64_t bytes_in(const struct space *space, const char *kind)
{
    g_autofree char *prefix = object_key(space, kind, NULL);
    g_autoptr(GArray) objects = store_scan(prefix, NULL);
    uint64_t total = 0;

    for (unsigned i = 0; i < objects->len; i++)
        total += g_array_index(objects, struct store_object, i).size;
    return total;
}
