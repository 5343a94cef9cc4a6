#include "common/audit/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/audit/chain.h"
#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "common/loop/loop.h"

/* Then come records, each after its size in four bytes, least first. */
#define MAGIC "paddock-audit-spool 1\n"
#define FILE_BYTES ((size_t)512 << 10)
#define CHAIN_FILE "chain"
/* Less than this is two entries in one moment, and more is a clock that was set back. */
#define TIE_US 1000

struct file {
    uint64_t number;
    uint64_t size;
};

static struct {
    int folder;
    char *path;   /* works for a user who cannot pass the folders above */
    GQueue files; /* oldest first */
    uint64_t size, last_number;
    int64_t last_us;
    void (*added)(void);

    int fd; /* of the newest file, until it is closed */
    int64_t hour;
    GByteArray *unwritten;
    uint64_t unwritten_count;
    struct deferred writing;
    uint64_t lost; /* because the disk failed, and not yet owned up to */
    bool failing;
} spool = { .folder = -1, .fd = -1 };

static struct metric waiting = { METRIC_GAUGE, "paddock_audit_spool_bytes",
                                 "Entries that are not yet in the store." };
static struct metric losses = { METRIC_COUNTER, "paddock_audit_lost_total",
                                "Entries that could not be written to the spool." };

static char *path_of(uint64_t number)
{
    return g_strdup_printf("%s/%" G_GUINT64_FORMAT, spool.path, number);
}

/* Gives 0 for what is not one of the spool's files. */
static uint64_t number_of(const char *name)
{
    uint64_t number = 0;

    g_ascii_string_to_unsigned(name, 10, 1, INT64_MAX, &number, NULL);
    return number;
}

static int by_number(const void *a, const void *b, void *unused)
{
    const struct file *first = a, *second = b;

    return (first->number > second->number) - (first->number < second->number);
}

static void add_file(uint64_t number, uint64_t size)
{
    g_queue_push_tail(&spool.files, g_memdup2(&(struct file){ number, size }, sizeof(struct file)));
    spool.size += size;
    spool.last_number = MAX(spool.last_number, number);
}

static void lose(uint64_t count)
{
    if (!spool.failing)
        log_error("audit entries cannot be written to the spool: %s", g_strerror(errno));
    spool.failing = true;
    spool.lost += count;
    metric_add(&losses, (double)count);
}

static void write_out(void *unused)
{
    struct file *file = g_queue_peek_tail(&spool.files);
    size_t size = spool.unwritten->len;

    loop_undefer(&spool.writing);
    if (!size)
        return;
    errno = ENOSPC; /* which a short write does not say */
    if (pwrite(spool.fd, spool.unwritten->data, size, (off_t)file->size) == (ssize_t)size) {
        file->size += size;
        spool.size += size;
        spool.failing = false;
    } else {
        lose(spool.unwritten_count);
        (void)!ftruncate(spool.fd, (off_t)file->size);
    }
    spool.unwritten->len = spool.unwritten_count = 0;
    spool.added();
}

static void close_file(void)
{
    write_out(NULL);
    fd_close(&spool.fd);
}

static bool begin_file(int64_t time_us)
{
    uint64_t number = MAX((uint64_t)time_us, spool.last_number + 1);
    g_autofree char *path = path_of(number);

    spool.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (spool.fd < 0)
        return false;
    add_file(number, 0);
    spool.hour = hour_of(time_us);
    return true;
}

static uint64_t open_file_size(void)
{
    return ((const struct file *)g_queue_peek_tail(&spool.files))->size + spool.unwritten->len;
}

/* `count` is how many entries would be lost with it. */
static void append(PbAuditRecord *record, uint64_t count)
{
    int64_t now = g_get_real_time();

    record->time_us =
        now <= spool.last_us && spool.last_us - now < TIE_US ? spool.last_us + 1 : now;
    spool.last_us = record->time_us;
    if (spool.fd >= 0 && (spool.hour != hour_of(record->time_us) || open_file_size() >= FILE_BYTES))
        close_file();
    if (spool.fd < 0 && !begin_file(record->time_us)) {
        lose(count);
        return;
    }
    if (!open_file_size())
        g_byte_array_append(spool.unwritten, (const uint8_t *)MAGIC, strlen(MAGIC));
    uint32_t size = protobuf_c_message_get_packed_size(&record->base);
    g_byte_array_append(spool.unwritten, (uint8_t *)&(uint32_t){ GUINT32_TO_LE(size) },
                        sizeof size);
    g_byte_array_set_size(spool.unwritten, spool.unwritten->len + size);
    protobuf_c_message_pack(&record->base, spool.unwritten->data + spool.unwritten->len - size);
    spool.unwritten_count += count;
    loop_defer(&spool.writing);
}

void spool_add(PbAuditRecord *record)
{
    if (spool.lost) {
        PbAuditRecord gap = PB_INIT(AuditRecord);

        gap.type = PB_AUDIT_TYPE_OPERATOR;
        gap.action = "omitted";
        gap.target = "entries";
        gap.outcome = "disk_failed";
        gap.count = spool.lost;
        spool.lost = 0;
        append(&gap, gap.count);
    }
    append(record, record->count ?: 1);
}

uint64_t spool_size(void)
{
    return spool.size + spool.unwritten->len;
}

bool spool_has_closed(void)
{
    return spool.files.length > (spool.fd >= 0);
}

uint64_t spool_newest(void)
{
    return spool.files.tail ? ((struct file *)spool.files.tail->data)->number : 0;
}

uint64_t spool_oldest(void)
{
    if (!spool_has_closed())
        close_file();
    return spool.files.head ? ((struct file *)spool.files.head->data)->number : 0;
}

void spool_forget_oldest(void)
{
    g_autofree struct file *file = g_queue_pop_head(&spool.files);

    spool.size -= file->size;
}

GPtrArray *spool_read(uint64_t number, GError **err)
{
    g_autofree char *path = path_of(number);
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GError) error = NULL;
    char *data = NULL;
    size_t end = 0;
    uint32_t size;

    if (!g_file_get_contents(path, &data, &end, &error) && error->code != G_FILE_ERROR_NOENT) {
        fail_with(err, error);
        return NULL;
    }
    g_autoptr(GBytes) all = g_bytes_new_take(data, end);
    if (end >= strlen(MAGIC) && *data && !g_str_has_prefix(data, MAGIC)) {
        fail(err, CODE_FAILED_PRECONDITION,
             "the spool's file %" G_GUINT64_FORMAT " is damaged, or is from a newer release of "
             "Paddock; move it away",
             number);
        return NULL;
    }
    for (size_t at = strlen(MAGIC); at + sizeof size <= end; at += size) {
        memcpy(&size, data + at, sizeof size);
        size = GUINT32_FROM_LE(size);
        at += sizeof size;
        if (!size || size > end - at)
            break;
        g_ptr_array_add(records, g_bytes_new_from_bytes(all, at, size));
    }
    return g_steal_pointer(&records);
}

bool spool_delete(uint64_t number, GError **err)
{
    g_autofree char *path = path_of(number);

    return unlink(path) == 0 || errno == ENOENT || fail_errno(err, "empty the spool");
}

void spool_sync(uint64_t from)
{
    g_autoptr(GDir) entries = from == UINT64_MAX ? NULL : g_dir_open(spool.path, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        scoped_fd int fd =
            number_of(name) >= from ? openat(spool.folder, name, O_RDONLY | O_CLOEXEC) : -1;

        if (fd >= 0)
            fdatasync(fd);
    }
    fsync(spool.folder);
}

char *spool_chain_id(bool afresh, GError **err)
{
    g_autofree char *path = g_build_filename(spool.path, CHAIN_FILE, NULL);
    g_autofree char *kept = NULL;

    if (!afresh && g_file_get_contents(path, &kept, NULL, NULL) && is_chain_id(kept))
        return g_steal_pointer(&kept);
    g_autofree char *made = random_id("", CHAIN_ID_BYTES);
    return file_replace(path, made, -1, 0600, err) ? g_steal_pointer(&made) : NULL;
}

static int take_folder(const char *parent, const char *name, GError **err)
{
    g_mkdir_with_parents(parent, 0755);
    for (unsigned n = 1;; n++) {
        g_autofree char *path = g_strdup_printf("%s/%s.%u", parent, name, n);
        scoped_fd int fd = mkdir(path, 0700) == 0 || errno == EEXIST
                               ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                               : -1;

        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            return g_steal_fd(&fd);
        if (errno != EWOULDBLOCK) {
            fail_errno(err, "open %s", path);
            return -1;
        }
    }
}

static void read_metrics(void *unused)
{
    metric_set(&waiting, (double)spool.size);
    metric_add(&losses, 0);
}

static void find_files(const struct passwd *owner)
{
    g_autoptr(GDir) entries = g_dir_open(spool.path, 0, NULL);
    struct stat info;

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (fstatat(spool.folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(info.st_mode))
            continue;
        /* An earlier run may have been another user's. */
        if (owner && info.st_uid != owner->pw_uid && info.st_nlink == 1)
            (void)!fchownat(spool.folder, name, owner->pw_uid, -1, AT_SYMLINK_NOFOLLOW);
        if (number_of(name))
            add_file(number_of(name), info.st_size);
    }
    g_queue_sort(&spool.files, by_number, NULL);
}

bool spool_open(const char *parent, const char *name, const char *user, void (*added)(void),
                GError **err)
{
    const struct passwd *owner = user ? getpwnam(user) : NULL;
    scoped_fd int folder = take_folder(parent, name, err);

    if (folder < 0)
        return false;
    if (owner && fchown(folder, owner->pw_uid, owner->pw_gid) < 0)
        return fail_errno(err, "give a folder in %s to %s", parent, user);
    spool.folder = g_steal_fd(&folder);
    spool.path = g_strdup_printf("/proc/self/fd/%d", spool.folder);
    spool.added = added;
    spool.unwritten = g_byte_array_new();
    spool.writing.fn = write_out;
    find_files(owner);
    metrics_on_scrape(read_metrics, NULL);
    return true;
}

void spool_close(void)
{
    close_file();
    fd_close(&spool.folder);
    g_clear_pointer(&spool.path, g_free);
    g_clear_pointer(&spool.unwritten, g_byte_array_unref);
    g_queue_clear_full(&spool.files, g_free);
    spool.size = 0;
}
