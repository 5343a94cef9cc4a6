#include "nodeagent/importer/members.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/hex.h"
#include "nodeagent/host/digest.h"

#define READ_STEP ((size_t)256 << 10)
#define MEMBERS_MAX 10000

char *member_of_digest(const char *digest, GError **err)
{
    if (g_str_has_prefix(digest, DIGEST_PREFIX) && is_sha256(digest + strlen(DIGEST_PREFIX)))
        return g_strconcat("blobs/sha256/", digest + strlen(DIGEST_PREFIX), NULL);
    fail(err, CODE_INVALID_ARGUMENT, "the image names \"%.80s\", which is not a SHA-256 digest",
         digest);
    return NULL;
}

char *member_path(const char *member)
{
    g_autofree char *plain = g_canonicalize_filename(member, "/");

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, plain, -1);
}

int member_open(const char *member, GError **err)
{
    g_autofree char *path = member_path(member);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        fail(err, CODE_INVALID_ARGUMENT,
             "the archive lacks %.200s; make it with `docker save` or `skopeo copy`", member);
    return fd;
}

bool check_digest(int file, const char *digest, const char *what, GError **err)
{
    g_autofree char *hex = file_digest(file, err);
    g_autofree char *found = g_strconcat(DIGEST_PREFIX, hex, NULL);

    return hex && (g_str_equal(found, digest) ||
                   fail(err, CODE_INVALID_ARGUMENT,
                        "%s does not match its digest, %.80s; the image is damaged", what, digest));
}

bool fail_reading(reader *self, GError **err)
{
    return fail(err, CODE_INVALID_ARGUMENT, "not a whole tar archive: %s",
                archive_error_string(self) ?: "it is damaged");
}

bool fail_too_large(GError **err)
{
    return fail(err, CODE_INVALID_ARGUMENT,
                "the image is larger than the node's image_max_mib; make it smaller, or ask an "
                "operator to raise that");
}

reader *reader_open(int file, bool raw, GError **err)
{
    g_autoptr(reader) self = archive_read_new();

    archive_read_support_filter_gzip(self);
    archive_read_support_filter_zstd(self);
    archive_read_support_filter_xz(self);
    archive_read_support_filter_bzip2(self);
    archive_read_support_format_empty(self);
    (raw ? archive_read_support_format_raw : archive_read_support_format_tar)(self);
    lseek(file, 0, SEEK_SET);
    if (archive_read_open_fd(self, file, READ_STEP) == ARCHIVE_OK)
        return g_steal_pointer(&self);
    fail_reading(self, err);
    return NULL;
}

bool reader_next(reader *self, entry **next, GError **err)
{
    int status = archive_read_next_header(self, next);

    if (status == ARCHIVE_EOF)
        *next = NULL;
    /* With no locale, a name that is not ASCII gives a warning, and is kept byte for byte. */
    return status == ARCHIVE_EOF ||
           ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && archive_entry_pathname(*next)) ||
           fail_reading(self, err);
}

bool reader_copy(reader *self, int file, uint64_t *room, GError **err)
{
    static char data[READ_STEP];
    ssize_t size;

    while ((size = archive_read_data(self, data, sizeof data)) > 0) {
        if ((uint64_t)size > *room)
            return fail_too_large(err);
        *room -= size;
        if (write(file, data, size) != size)
            return fail(err, CODE_RESOURCE_EXHAUSTED, "the node's disk is full; free some space");
    }
    return size == 0 || fail_reading(self, err);
}

static bool extract(reader *archive, entry *member, uint64_t *room, GError **err)
{
    const char *name = archive_entry_pathname(member);
    g_autofree char *path = member_path(name);
    g_autofree char *folder = g_path_get_dirname(name);
    g_autofree char *linked = archive_entry_symlink(member)
                                  ? g_build_filename(folder, archive_entry_symlink(member), NULL)
                                  : g_strdup(archive_entry_hardlink(member));

    unlink(path);
    /* This is how a layer that comes twice is saved. */
    if (linked) {
        g_autofree char *target = member_path(linked);

        return symlink(target, path) == 0 || fail_errno(err, "keep a member of the archive");
    }
    if (archive_entry_filetype(member) != AE_IFREG)
        return true;
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 ? reader_copy(archive, fd, room, err)
                   : fail_errno(err, "keep a member of the archive");
}

bool members_extract(int archive, uint64_t bytes_max, GError **err)
{
    g_autoptr(reader) self = reader_open(archive, false, err);
    entry *member;

    for (unsigned count = 0; self && reader_next(self, &member, err); count++) {
        if (!member)
            return true;
        if (count == MEMBERS_MAX)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "the archive has over %d members; make it of one image, with `docker save`",
                        MEMBERS_MAX);
        if (!extract(self, member, &bytes_max, err))
            return false;
    }
    return false;
}
