#include "nodeagent/importer/entries.h"

#include <fnmatch.h>

#define SETTINGS_SIZE_MAX 16384
#define NPM_TABLE_SIZE_MAX (256 << 10)

/* Within the root, however many dots it has. */
static char *plain_path(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, "/");

    return g_strdup(absolute + strspn(absolute, "/"));
}

/* squashfs has no others. overlayfs would obey its own, and labels belong to another host. */
static bool is_kept(const char *xattr)
{
    return g_str_has_prefix(xattr, "user.") ||
           (g_str_has_prefix(xattr, "security.") && !g_str_equal(xattr, "security.selinux")) ||
           (g_str_has_prefix(xattr, "trusted.") && !g_str_has_prefix(xattr, "trusted.overlay."));
}

/* A tar may give each in two spellings. */
static void copy_xattrs(entry *from, entry *to)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name;
    const void *value;
    size_t size;

    archive_entry_xattr_reset(from);
    while (archive_entry_xattr_next(from, &name, &value, &size) == ARCHIVE_OK)
        if (is_kept(name) && g_hash_table_add(seen, (char *)name))
            archive_entry_xattr_add_entry(to, name, value, size);
}

entry *entry_clean(entry *given)
{
    g_autofree char *path = plain_path(archive_entry_pathname(given));
    const char *linked = archive_entry_hardlink(given);
    g_autofree char *target = linked ? plain_path(linked) : NULL;
    mode_t type = linked ? AE_IFREG : archive_entry_filetype(given);

    if (!*path || !type || type == AE_IFSOCK)
        return NULL;
    entry *clean = archive_entry_new();
    archive_entry_copy_pathname(clean, path);
    archive_entry_set_mode(clean, type | archive_entry_perm(given));
    archive_entry_set_uid(clean, MIN(archive_entry_uid(given), UINT32_MAX - 1));
    archive_entry_set_gid(clean, MIN(archive_entry_gid(given), UINT32_MAX - 1));
    archive_entry_set_mtime(clean, CLAMP(archive_entry_mtime(given), 0, UINT32_MAX), 0);
    archive_entry_set_size(clean, type == AE_IFREG && !linked ? archive_entry_size(given) : 0);
    if (type == AE_IFCHR || type == AE_IFBLK)
        archive_entry_set_rdev(clean, archive_entry_rdev(given));
    if (type == AE_IFLNK)
        archive_entry_copy_symlink(clean, archive_entry_symlink(given));
    if (linked)
        archive_entry_copy_hardlink(clean, target);
    copy_xattrs(given, clean);
    return clean;
}

bool entry_is_settings(entry *clean)
{
    static const char *const patterns[] = {
        "etc/apt/sources.list",
        "etc/apt/sources.list.d/*.list",
        "etc/apt/sources.list.d/*.sources",
        "etc/npmrc",
        "usr/etc/npmrc",
        "usr/local/etc/npmrc",
        "root/.npmrc",
        "home/*/.npmrc",
    };
    int64_t size = archive_entry_size(clean);

    for (size_t i = 0; size > 0 && size <= SETTINGS_SIZE_MAX && i < G_N_ELEMENTS(patterns); i++)
        if (fnmatch(patterns[i], archive_entry_pathname(clean), FNM_PATHNAME) == 0)
            return true;
    return false;
}

bool entry_is_npm_table(entry *clean)
{
    return archive_entry_size(clean) > 0 && archive_entry_size(clean) <= NPM_TABLE_SIZE_MAX &&
           fnmatch("usr/*/npm*/definitions.js", archive_entry_pathname(clean), 0) == 0;
}

writer *writer_open(int file, bool compressed)
{
    writer *self = archive_write_new();

    archive_write_set_format_pax_restricted(self);
    /* Names are bytes, and each xattr is spelled once. */
    archive_write_set_options(self, "hdrcharset=BINARY,xattrheader=SCHILY");
    if (compressed)
        archive_write_add_filter_zstd(self);
    archive_write_set_bytes_in_last_block(self, 1);
    archive_write_open_fd(self, file);
    return self;
}
