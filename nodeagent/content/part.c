#include "nodeagent/content/part.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/store/store.h"
#include "nodeagent/content/crew.h"
#include "nodeagent/content/damage.h"
#include "nodeagent/content/hash.h"

/* An index that is put again must come out the same, so these belong to the format. */
#define BLOCK_SIZE 4096
#define PIECE_MIN ((size_t)512 << 10)
#define CUT_BITS 8
#define MIXER 0x9E3779B97F4A7C15U

struct upload {
    const struct space *space;
    int file;
    uint64_t size, cut_key;
    GMutex lock; /* of the rest */
    uint64_t offset;
    hasher *whole;
    GArray *names, *sizes;
};

struct download {
    const struct space *space;
    const entry *index;
    int file;
    uint64_t *offsets; /* of each piece, and then of the end */
};

stored_name part_name(const struct space *space, const char *digest)
{
    return space_name(space, "part", digest);
}

/* Pieces end after blocks that their content picks, so that pages which have only moved are cut
 * as before. The choice is keyed, or the sizes of the pieces would give a known file away. */
static bool ends_piece(const uint8_t *block, uint64_t key)
{
    uint64_t mixed = key;

    for (size_t at = 0; at < BLOCK_SIZE; at += BLOCK_SIZE / 64) {
        uint64_t word;

        memcpy(&word, block + at, sizeof word);
        mixed = (mixed ^ GUINT64_FROM_LE(word)) * MIXER;
        mixed ^= mixed >> 32;
    }
    return (mixed * MIXER) >> (64 - CUT_BITS) == 0;
}

/* Reads a little at a time, as most pieces end long before the limit. */
static bool read_piece(const struct upload *job, uint8_t *data, size_t *size, GError **err)
{
    size_t most = MIN(PIECE_MAX, job->size - job->offset);
    size_t have = 0;

    for (size_t end = MIN(most, PIECE_MIN);; end = MIN(most, end + BLOCK_SIZE)) {
        while (have < end) {
            ssize_t count = pread(job->file, data + have, MIN(most - have, PIECE_MIN / 2),
                                  (off_t)(job->offset + have));

            if (count <= 0) {
                errno = count ? errno : ENODATA;
                return fail_errno(err, "read a file for the store");
            }
            have += count;
        }
        *size = end;
        if (end == most || ends_piece(data + end - BLOCK_SIZE, job->cut_key))
            return true;
    }
}

/* False at the end of the file, too. */
static bool cut(struct upload *job, uint8_t *data, size_t *size, unsigned *number, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&job->lock);

    if (job->offset == job->size || !read_piece(job, data, size, err))
        return false;
    uint32_t stated = GUINT32_TO_LE(*size);
    job->offset += *size;
    hasher_add(job->whole, data, *size);
    *number = job->sizes->len;
    g_array_append_val(job->sizes, stated);
    g_array_set_size(job->names, job->sizes->len);
    return true;
}

static bool send_next(void *arg, GError **err)
{
    struct upload *job = arg;
    g_autofree uint8_t *data = g_malloc(MIN(PIECE_MAX, job->size));
    size_t size;
    unsigned number;

    if (!cut(job, data, &size, &number, err))
        return false;
    g_autofree char *digest = data_digest(data, size);
    stored_name name = space_name(job->space, "piece", digest);

    g_mutex_lock(&job->lock);
    g_array_index(job->names, stored_name, number) = name;
    g_mutex_unlock(&job->lock);
    return piece_put(job->space, &name, data, size, err);
}

bool part_put(const struct space *space, const char *digest, int file, GError **err)
{
    g_autoptr(entry) index = entry_new(NULL);
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(hasher) whole = hasher_new();
    stored_name name = part_name(space, digest), cuts = space_name(space, "cuts", "");
    struct stat info;

    if (fstat(file, &info) < 0)
        return fail_errno(err, "read a file for the store");
    struct upload job = { space,          file,
                          info.st_size,   name_start(&cuts),
                          .whole = whole, .names = index->pieces,
                          .sizes = sizes };
    g_mutex_init(&job.lock);
    bool sent = crew_run(send_next, &job, job.size / PIECE_MIN, err);
    g_mutex_clear(&job.lock);
    if (!sent)
        return false;
    g_autofree char *found = hasher_finish(whole);
    if (!g_str_equal(found, digest))
        return fail(err, CODE_DATA_LOSS, "the node's own copy of %s is damaged", digest);
    index->body = g_bytes_new(sizes->data, sizes->len * sizeof(uint32_t));
    return entry_put(space, ENTRIES, &name, index, err);
}

static entry *read_index(const struct space *space, const char *digest, GError **err)
{
    stored_name name = part_name(space, digest);

    return entry_get(space, ENTRIES, &name, err);
}

static bool look_for(size_t number, void *arg, GError **err)
{
    const struct download *job = arg;
    g_autofree char *key =
        object_key(job->space, PIECES, &g_array_index(job->index->pieces, stored_name, number));

    return store_size(key, &(uint64_t){ 0 }, err);
}

bool part_check(const struct space *space, const char *digest, GError **err)
{
    g_autoptr(entry) index = read_index(space, digest, err);

    return index &&
           crew_each(look_for, &(struct download){ space, index }, index->pieces->len, err);
}

static bool fetch_piece(size_t number, void *arg, GError **err)
{
    const struct download *job = arg;
    const stored_name *name = &g_array_index(job->index->pieces, stored_name, number);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) piece = piece_get(job->space, name, &error);
    size_t size;

    if (error_code(error) == CODE_DATA_LOSS)
        damage_report(job->space, name);
    if (!piece)
        return fail_with(err, error);
    const char *data = g_bytes_get_data(piece, &size);
    uint64_t offset = job->offsets[number];
    if (offset + size != job->offsets[number + 1])
        return fail(err, CODE_DATA_LOSS, "a piece in the store does not fit its index");
    for (ssize_t count; size; data += count, offset += count, size -= count)
        if ((count = pwrite(job->file, data, size, (off_t)offset)) < 0)
            return fail_errno(err, "keep what was fetched from the store");
    return true;
}

bool part_get(const struct space *space, const char *digest, int file, GError **err)
{
    g_autoptr(entry) index = read_index(space, digest, err);

    if (!index)
        return false;
    size_t count = index->pieces->len;
    if (g_bytes_get_size(index->body) != count * sizeof(uint32_t))
        return fail(err, CODE_DATA_LOSS, "an index in the store does not fit its pieces");
    const uint32_t *sizes = g_bytes_get_data(index->body, NULL);
    g_autofree uint64_t *offsets = g_new0(uint64_t, count + 1);

    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + GUINT32_FROM_LE(sizes[i]);
    return crew_each(fetch_piece, &(struct download){ space, index, file, offsets }, count, err);
}
