#include "api/workspace/content.h"

#include "common/tree/stamp.h"

void content_add(struct content *self, EVP_MD_CTX *hash, const PbTreeItem *item)
{
    static EVP_MD *sha256;

    if (item->type) {
        sha256 = sha256 ?: EVP_MD_fetch(NULL, "SHA256", NULL);
        self->type = item->type;
        self->mode = item->type == PB_FILE_TYPE_FILE ? item->mode & ACCESSPERMS : 0;
        if (!EVP_DigestInit_ex(hash, sha256, NULL))
            g_error("OpenSSL has no SHA-256");
    }
    EVP_DigestUpdate(hash, item->data.data, item->data.len);
    if (!item->more)
        EVP_DigestFinal_ex(hash, self->digest, NULL);
}

static bool add_file(struct content *self, EVP_MD_CTX *hash, PbTreeItem item, int fd)
{
    uint8_t buffer[64 << 10];

    do {
        ssize_t size = read(fd, buffer, sizeof buffer);

        if (size < 0)
            return false;
        item.data = (ProtobufCBinaryData){ size, buffer };
        item.more = size > 0;
        content_add(self, hash, &item);
        item.type = PB_FILE_TYPE_UNSPECIFIED;
    } while (item.more);
    return true;
}

bool content_read(struct content *self, int folder, const char *name, const struct stat *status)
{
    g_autoptr(EVP_MD_CTX) hash = EVP_MD_CTX_new();
    g_autofree char *target = S_ISLNK(status->st_mode) ? link_target(folder, name) : NULL;
    scoped_fd int fd =
        S_ISREG(status->st_mode) ? open_beneath(folder, name, O_RDONLY | O_NONBLOCK) : -1;
    PbTreeItem item = PB_INIT(TreeItem);
    struct stat after;

    item.type = type_of(status);
    item.mode = status->st_mode;
    stamp_settle(status);
    if (target) {
        item.data = bytes_of(target);
        content_add(self, hash, &item);
    } else if (fd < 0 || !add_file(self, hash, item, fd)) {
        return false;
    }
    return fstatat(folder, name, &after, AT_SYMLINK_NOFOLLOW) == 0 &&
           stamp_of(&after) == stamp_of(status);
}

bool content_has_same_bytes(const struct content *a, const struct content *b)
{
    return a->type == b->type && memcmp(a->digest, b->digest, DIGEST_SIZE) == 0;
}

bool content_equals(const struct content *a, const struct content *b)
{
    return content_has_same_bytes(a, b) && a->mode == b->mode;
}

bool is_as_synced(const struct entry *entry, int folder, const char *name,
                  const struct stat *status)
{
    struct content now;

    if (!entry || entry->standing != PB_STANDING_SHARED || entry->content.type != type_of(status))
        return false;
    return entry->local == stamp_of(status) ||
           (content_read(&now, folder, name, status) && content_equals(&now, &entry->content));
}
