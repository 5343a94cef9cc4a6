#include "nodeagent/storage/qcow.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/view.h"

#define QEMU_IMG "/usr/bin/qemu-img"
#define BLANKS_DIR PRIVATE_DIR "/blanks"
#define BLANKS_MAX 64
#define TABLES_ROOM ((uint64_t)16 << 20)

/* Version 3, big-endian, as in QEMU's docs/interop/qcow2.rst. */
struct __attribute__((packed)) header {
    char magic[4];
    uint32_t version;
    uint64_t backing_file_offset;
    uint32_t backing_file_size;
    uint32_t cluster_bits;
    uint64_t size;
    uint32_t crypt_method;
    uint8_t tables[24];
    uint32_t snapshots;
    uint64_t snapshots_offset;
    uint64_t incompatible_features; /* an external data file is one */
};

static bool run(const char *const *argv, GError **err)
{
    g_autofree char *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, (char *[]){ NULL }, G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
                      NULL, NULL, &complaint, &status, err))
        return false;
    g_autofree char *text = g_utf8_make_valid(g_strstrip(complaint), -1);
    return status == 0 ||
           fail(err, strstr(text, "No space") ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL,
                "qemu-img failed: %.300s", text);
}

static bool run_as(uid_t uid, const char *const *arguments, GError **err)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *id = g_strdup_printf("%u", uid);

    g_strv_builder_add_many(words, "/usr/bin/timeout", "-sKILL", "1h", "/usr/bin/prlimit",
                            "--data=2147483648", "/usr/bin/setpriv", "--reuid", id, "--regid", id,
                            "--clear-groups", "--no-new-privs", QEMU_IMG, NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return run((const char *const *)argv, err);
}

/* Starting qemu-img would take a tenth of a resume, so one of each size is kept. */
static bool keep_blank(const char *path, uint64_t size, GError **err)
{
    g_autofree char *bytes = g_strdup_printf("%" PRIu64, size);
    const char *argv[] = {
        QEMU_IMG,          "create", "-fqcow2", "-ocluster_size=" G_STRINGIFY(QCOW_CLUSTER),
        BLANKS_DIR "/new", bytes,    NULL
    };

    if (access(path, F_OK) == 0)
        return true;
    g_auto(GStrv) others = folder_list(BLANKS_DIR);
    if (g_strv_length(others) >= BLANKS_MAX)
        remove_matching(BLANKS_DIR);
    return folder_make(BLANKS_DIR, 0700, err) && run(argv, err) &&
           path_sync(BLANKS_DIR "/new", err) &&
           (rename(BLANKS_DIR "/new", path) == 0 || fail_errno(err, "keep %s", path));
}

bool qcow_blank(const char *path, uint64_t size, GError **err)
{
    static GMutex blanks;
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&blanks);
    g_autofree char *kept = g_strdup_printf(BLANKS_DIR "/%" PRIu64, size);

    return keep_blank(kept, size, err) && copy_sparse(kept, path, err);
}

bool qcow_check(int file, uint64_t size, GError **err)
{
    struct header header;

    return (pread(file, &header, sizeof header, 0) == sizeof header &&
            memcmp(header.magic, "QFI\xfb", sizeof header.magic) == 0 &&
            GUINT32_FROM_BE(header.version) == 3 && GUINT64_FROM_BE(header.size) == size &&
            !header.backing_file_offset && !header.crypt_method && !header.snapshots &&
            !header.incompatible_features &&
            (uint64_t)lseek(file, 0, SEEK_END) <= 2 * size + TABLES_ROOM) ||
           fail(err, CODE_DATA_LOSS, "QEMU wrote a damaged copy of the disk");
}

bool qcow_is_blank(int file)
{
    /* The header, two clusters of counts, the first table, a second table and then data. */
    return lseek(file, 0, SEEK_END) <= (off_t)4 * QCOW_CLUSTER;
}

bool qcow_pack(uid_t uid, const char *raw, const char *blank, GError **err)
{
    return run_as(uid,
                  (const char *[]){ "convert", "-n", "--target-is-zero", "-fraw", "-Oqcow2", raw,
                                    blank, NULL },
                  err);
}

/* The paths are the node's own, and need no quoting. */
static char *describe_chain(char *const *chain)
{
    GString *text = g_string_new("json:");
    size_t depth = 0;

    for (; chain[depth]; depth++)
        g_string_append_printf(text,
                               "{\"driver\":\"qcow2\",\"file\":{\"driver\":\"file\",\"filename\":"
                               "\"%s\",\"locking\":\"off\"},\"backing\":",
                               chain[depth]);
    g_string_append(text, "null");
    while (depth--)
        g_string_append_c(text, '}');
    return g_string_free(text, FALSE);
}

bool qcow_merge(uid_t uid, const char *lower, const char *upper, GError **err)
{
    g_autofree char *pair = describe_chain((char *[]){ (char *)upper, (char *)lower, NULL });

    return run_as(uid, (const char *[]){ "commit", "-qd", pair, NULL }, err);
}

bool qcow_flatten(uid_t uid, char *const *chain, const char *raw, GError **err)
{
    g_autofree char *all = describe_chain(chain);

    return run_as(uid, (const char *[]){ "convert", "-Oraw", all, raw, NULL }, err);
}
