#include "nodeagent/snapshots/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "nodeagent/host/files.h"

#define MAGIC "paddock pages 1\n"
#define BATCH_PAGES 4096
#define BATCH_BYTES ((size_t)BATCH_PAGES * GUEST_PAGE)
#define SCAN_PAGES 8192

/* An entry of /proc/PID/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

/* Little-endian, as every host is. */
struct run {
    uint32_t first;
    uint32_t count;
};

struct trailer {
    uint64_t runs;
    char magic[sizeof MAGIC - 1];
};

struct pages_writer {
    int file;
    bool lowest;
    GArray *runs;
    uint8_t *batch;
    uint32_t numbers[BATCH_PAGES];
    size_t count;
};

static size_t bytes_of(size_t pages)
{
    return pages * GUEST_PAGE;
}

static void add_to_runs(GArray *runs, uint32_t page)
{
    struct run *last = runs->len ? &g_array_index(runs, struct run, runs->len - 1) : NULL;

    if (last && last->first + last->count == page)
        last->count++;
    else
        g_array_append_vals(runs, &(struct run){ page, 1 }, 1);
}

/* Between those runs of the guest and one stretch of our own memory. */
static bool move(typeof(process_vm_readv) *call, const struct guest_ram *ram,
                 const struct run *runs, size_t count, uint8_t *data, GError **err)
{
    while (count) {
        struct iovec remote[IOV_MAX];
        struct iovec local = { data };
        size_t used = 0;

        /* One call moves under 2 GiB. */
        for (; used < MIN(count, IOV_MAX) && local.iov_len < BATCH_BYTES; used++) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address. */
            remote[used].iov_base = (void *)(ram->address + bytes_of(runs[used].first));
            local.iov_len += remote[used].iov_len = bytes_of(runs[used].count);
        }
        errno = EFAULT;
        if (call(ram->pid, &local, 1, remote, used, 0) != (ssize_t)local.iov_len)
            return fail_errno(err, "copy the guest's memory");
        runs += used;
        count -= used;
        data += local.iov_len;
    }
    return true;
}

pages_writer *pages_begin(const char *path, bool lowest, GError **err)
{
    g_autoptr(pages_writer) self = g_new0(pages_writer, 1);

    self->lowest = lowest;
    self->runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    self->batch = mmap(NULL, BATCH_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    self->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (self->batch == MAP_FAILED || self->file < 0) {
        fail_errno(err, "make a file for the guest's memory");
        return NULL;
    }
    /* Or a program that starts meanwhile would make each page fault again. */
    madvise(self->batch, BATCH_BYTES, MADV_DONTFORK);
    return g_steal_pointer(&self);
}

static bool write_batch(pages_writer *self, GError **err)
{
    static const uint8_t zeros[GUEST_PAGE];
    size_t kept = 0;

    for (size_t i = 0; i < self->count; i++) {
        const uint8_t *page = self->batch + bytes_of(i);

        if (self->lowest && memcmp(page, zeros, GUEST_PAGE) == 0)
            continue;
        if (kept != i)
            memcpy(self->batch + bytes_of(kept), page, GUEST_PAGE);
        kept++;
        add_to_runs(self->runs, self->numbers[i]);
    }
    self->count = 0;
    return write_all(self->file, self->batch, bytes_of(kept)) ||
           fail_errno(err, "write the guest's memory");
}

static bool read_batch(pages_writer *self, const struct guest_ram *ram, GError **err)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));

    for (size_t i = 0; i < self->count; i++)
        add_to_runs(runs, self->numbers[i]);
    return move(process_vm_readv, ram, (void *)runs->data, runs->len, self->batch, err);
}

bool pages_add_changed(pages_writer *self, const struct guest_ram *ram, const uint8_t *also,
                       GError **err)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", ram->pid);
    g_autofree uint64_t *entries = g_new(uint64_t, SCAN_PAGES);
    scoped_fd int map = open(path, O_RDONLY | O_CLOEXEC);

    for (uint32_t page = 0; page < ram->pages; page++) {
        ssize_t size = (ssize_t)(MIN(SCAN_PAGES, ram->pages - page) * sizeof *entries);
        off_t at = (off_t)((ram->address / GUEST_PAGE + page) * sizeof *entries);

        if (page % SCAN_PAGES == 0 && pread(map, entries, size, at) != size)
            return fail(err, CODE_UNAVAILABLE, "the guest stopped while it was captured");
        uint64_t entry = entries[page % SCAN_PAGES];
        bool changed = entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(entry & PAGE_OF_FILE);

        if (!changed && !(also && also[page]))
            continue;
        if (self->count == BATCH_PAGES && !(read_batch(self, ram, err) && write_batch(self, err)))
            return false;
        self->numbers[self->count++] = page;
    }
    return read_batch(self, ram, err);
}

bool pages_add_file(pages_writer *self, int ram, GError **err)
{
    for (off_t at = 0; (at = lseek(ram, at, SEEK_DATA)) >= 0;) {
        size_t size = MIN((size_t)(lseek(ram, at, SEEK_HOLE) - at), BATCH_BYTES);

        at -= at % GUEST_PAGE;
        self->count = (size + GUEST_PAGE - 1) / GUEST_PAGE;
        if (pread(ram, self->batch, bytes_of(self->count), at) != (ssize_t)bytes_of(self->count))
            return fail_errno(err, "read a memory image");
        for (size_t i = 0; i < self->count; i++, at += GUEST_PAGE)
            self->numbers[i] = at / GUEST_PAGE;
        if (!write_batch(self, err))
            return false;
    }
    return errno == ENXIO || fail_errno(err, "read a memory image");
}

bool pages_finish(pages_writer *self, GError **err)
{
    struct trailer trailer;

    if (!write_batch(self, err))
        return false;
    trailer.runs = self->runs->len;
    memcpy(trailer.magic, MAGIC, sizeof trailer.magic);
    return (write_all(self->file, self->runs->data, trailer.runs * sizeof(struct run)) &&
            write_all(self->file, &trailer, sizeof trailer)) ||
           fail_errno(err, "write the guest's memory");
}

void pages_writer_free(pages_writer *self)
{
    if (self->batch != MAP_FAILED)
        munmap(self->batch, BATCH_BYTES);
    fd_close(&self->file);
    g_array_unref(self->runs);
    g_free(self);
}

struct contents {
    uint8_t *data;
    const struct run *runs;
    size_t count;
};

static bool parse(uint8_t *data, size_t size, uint32_t pages, struct contents *out)
{
    struct trailer trailer;
    size_t total = 0;

    if (size < sizeof trailer)
        return false;
    size -= sizeof trailer;
    memcpy(&trailer, data + size, sizeof trailer);
    if (memcmp(trailer.magic, MAGIC, sizeof trailer.magic) != 0 ||
        trailer.runs > size / sizeof(struct run))
        return false;
    size -= trailer.runs * sizeof(struct run);
    if (size % GUEST_PAGE)
        return false;
    *out = (struct contents){ data, (const void *)(data + size), trailer.runs };
    for (const struct run *run = out->runs; run < out->runs + out->count; run++) {
        if ((uint64_t)run->first + run->count > pages)
            return false;
        total += run->count;
    }
    return total == size / GUEST_PAGE;
}

static GMappedFile *map_file(const char *path, uint32_t pages, struct contents *out, GError **err)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, err);

    if (file && !parse((uint8_t *)g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
                       pages, out)) {
        fail(err, CODE_DATA_LOSS, "the saved memory is damaged, or from a later Paddock");
        return NULL;
    }
    return g_steal_pointer(&file);
}

bool pages_mark(const char *path, uint8_t *marks, uint32_t pages, GError **err)
{
    struct contents in;
    g_autoptr(GMappedFile) file = map_file(path, pages, &in, err);

    for (size_t i = 0; file && i < in.count; i++)
        memset(marks + in.runs[i].first, 1, in.runs[i].count);
    return file != NULL;
}

bool pages_write_to_file(const char *path, int ram, uint32_t pages, GError **err)
{
    struct contents in;
    g_autoptr(GMappedFile) file = map_file(path, pages, &in, err);

    for (size_t i = 0; file && i < in.count; in.data += bytes_of(in.runs[i++].count))
        if (lseek(ram, (off_t)bytes_of(in.runs[i].first), SEEK_SET) < 0 ||
            !write_all(ram, in.data, bytes_of(in.runs[i].count)))
            return fail_errno(err, "write the saved memory out");
    return file != NULL;
}

bool pages_write_to_guest(const char *path, const struct guest_ram *ram, GError **err)
{
    struct contents in;
    g_autoptr(GMappedFile) file = map_file(path, ram->pages, &in, err);

    return file && move(process_vm_writev, ram, in.runs, in.count, in.data, err);
}
