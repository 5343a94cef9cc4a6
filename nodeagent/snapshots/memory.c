#include "nodeagent/snapshots/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "nodeagent/host/files.h"
#include "nodeagent/snapshots/pages.h"
#include "nodeagent/snapshots/parts.h"

/* For each memory image, the part that it became. */
#define PACKED_DIR PRIVATE_DIR "/packed"
#define MERGED_DIR PRIVATE_DIR "/merged"

#define PACKED_MAX 64
#define SPARE_SECONDS 120
#define REVIEW_MS 30000

struct job {
    const disk *owner;
    const char *path;
    int ram;
    const PbSavedMemory *memory;
    size_t count;
    const PbPart *part;
};

/* Of the files being made: whoever wants one of those waits for it. */
static GList *making;
static struct waitq made;

static bool take_turn(char *path, GError **err)
{
    while (g_list_find_custom(making, path, (GCompareFunc)strcmp))
        if (!waitq_wait(&made, err))
            return false;
    making = g_list_prepend(making, path);
    return true;
}

static void end_turn(char *path)
{
    making = g_list_remove(making, path);
    waitq_wake(&made);
}

static bool pack(void *arg, GError **err)
{
    const struct job *job = arg;
    g_autoptr(pages_writer) pages = pages_begin(job->path, true, err);

    return pages && pages_add_file(pages, job->ram, err) && pages_finish(pages, err);
}

static bool remember(void *arg, GError **err)
{
    const struct job *job = arg;
    g_autoptr(GBytes) bytes = pb_pack(job->part);
    g_auto(GStrv) others = folder_list(PACKED_DIR);

    /* Most are then of images that are long gone. */
    if (g_strv_length(others) >= PACKED_MAX)
        remove_matching(PACKED_DIR "/*");
    return folder_make(PACKED_DIR, 0700, err) &&
           file_replace(job->path, g_bytes_get_data(bytes, NULL), (ssize_t)g_bytes_get_size(bytes),
                        0600, err);
}

static PbPart *find_or_pack(const disk *owner, const char *record, int ram, bool shared,
                            GError **err)
{
    g_autoptr(PbPart) known = message_read(record, PB_TYPE(Part), NULL);
    g_autofree char *path = drives_file(owner->id, SCRATCH "image");

    if (known && part_link(owner, known, NULL, NULL))
        return g_steal_pointer(&known);
    if (!fiber_offload(pack, &(struct job){ .path = path, .ram = ram }, err))
        return NULL;
    PbPart *part = part_keep(owner, path, shared, err);
    if (part)
        fiber_offload(remember, &(struct job){ .path = record, .part = part }, NULL);
    return part;
}

PbPart *memory_pack_image(const disk *owner, const PbImageStamp *stamp, int ram, bool shared,
                          GError **err)
{
    g_autofree char *record = g_strconcat(PACKED_DIR "/", stamp->identity, NULL);

    if (!take_turn(record, err))
        return NULL;
    PbPart *part = find_or_pack(owner, record, ram, shared, err);
    end_turn(record);
    return part;
}

/* A link that comes or goes sets the time. */
static bool drop_spare(void *unused, GError **err)
{
    g_auto(GStrv) names = folder_list(MERGED_DIR);

    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(MERGED_DIR, *name, NULL);
        struct stat info;

        if (stat(path, &info) == 0 && info.st_nlink == 1 &&
            time(NULL) - info.st_ctime > SPARE_SECONDS)
            unlink(path);
    }
    return true;
}

static void review(void *unused)
{
    while (fiber_sleep(REVIEW_MS, NULL))
        fiber_offload(drop_spare, NULL, NULL);
}

/* They are not synced, so none is trusted that an earlier process made. Guests keep their links. */
static bool open_merged(GError **err)
{
    static bool opened;

    if (!opened) {
        remove_matching(MERGED_DIR);
        fiber_go(review, NULL);
    }
    opened = true;
    return folder_make(MERGED_DIR, 0700, err);
}

static bool merge(void *arg, GError **err)
{
    const struct job *job = arg;
    uint32_t pages = job->memory->memory_mib * PAGES_PER_MIB;
    scoped_fd int ram = open(job->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

    if (ram < 0 || ftruncate(ram, (off_t)pages * GUEST_PAGE) < 0)
        return fail_errno(err, "make %s", job->path);
    for (size_t i = 0; i < job->count; i++) {
        g_autofree char *layer = drives_part(job->owner->id, job->memory->layers[i]);

        if (!pages_write_to_file(layer, ram, pages, err))
            return false;
    }
    return true;
}

bool memory_merge(const disk *owner, const PbSavedMemory *memory, size_t count, GError **err)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *own = drives_file(owner->id, &IMAGE_RAM[1]);

    for (size_t i = 0; i < count; i++)
        g_checksum_update(sum, (const uint8_t *)memory->layers[i]->digest, -1);
    g_autofree char *shared =
        g_strdup_printf(MERGED_DIR "/%s-%u", g_checksum_get_string(sum), memory->memory_mib);
    if (!open_merged(err) || !take_turn(shared, err))
        return false;
    bool ok =
        link(shared, own) == 0 ||
        (fiber_offload(merge, &(struct job){ owner, own, .memory = memory, .count = count }, err) &&
         (link(own, shared) == 0 || fail_errno(err, "link %s", shared)));
    end_turn(shared);
    return ok;
}
