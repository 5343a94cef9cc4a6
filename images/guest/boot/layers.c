#include "images/guest/boot/layers.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/blkpg.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/layers.h"

/* The names are short because a mount's options must fit in a page. */
static bool mount_layer(const char *device, const char *type, int number, GString *folders,
                        GError **err)
{
    g_autofree char *folder = g_strdup_printf("/layer%d", number);

    if (mkdir(folder, 0755) < 0 || mount(device, folder, type, MS_RDONLY, NULL) < 0)
        return errno == ENODEV
                   ? fail(err, CODE_FAILED_PRECONDITION,
                          "the guest kernel lacks %s; an operator must run `paddock-image ensure "
                          "FOLDER base` and restart the node",
                          type)
                   : fail_errno(err, "mount layer %d of the template", number);
    g_string_prepend(folders, folders->len ? ":" : "");
    g_string_prepend(folders, folder);
    return true;
}

/* Each becomes a partition, which takes no driver and no copying. */
static bool mount_listed(const char *device, int fd, const char *table, GString *folders,
                         GError **err)
{
    g_autofree char *name = g_file_read_link(device, NULL);
    g_auto(GStrv) words = g_strsplit_set(table, " \n", -1);
    struct blkpg_partition part = { .start = LAYERS_TABLE_SIZE, .pno = 1 };
    struct blkpg_ioctl_arg request = { BLKPG_ADD_PARTITION, .datalen = sizeof part, .data = &part };

    for (char **word = words; word[0] && word[1]; word += 2, part.pno++) {
        g_autofree char *partition = g_strdup_printf("/dev/%s%d", name, part.pno);

        part.start += part.length;
        part.length = g_ascii_strtoll(word[1], NULL, 10);
        if (ioctl(fd, BLKPG, &request) < 0)
            return fail_errno(err, "find layer %d of the template", part.pno);
        if (!mount_layer(partition, word[0], part.pno, folders, err))
            return false;
    }
    return true;
}

char *layers_mount(const char *device, GError **err)
{
    scoped_fd int fd = open(device, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) folders = g_string_new(NULL);
    char table[LAYERS_TABLE_SIZE + 1] = "";

    if (fd < 0 || read(fd, table, LAYERS_TABLE_SIZE) < 0) {
        fail_errno(err, "read the template");
        return NULL;
    }
    bool ok = g_str_has_prefix(table, LAYERS_TABLE_START)
                  ? mount_listed(device, fd, table + strlen(LAYERS_TABLE_START), folders, err)
                  : mount_layer(device, "erofs", 1, folders, err);
    return ok ? g_strdup(folders->str) : NULL;
}
