#include "api/cli/options/mounts.h"

#include "api/cli/base/print.h"

#define PRIVATE "private"

PbVolumeMount *mount_parse(const char *option, const char *text, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    PbVolumeMount mount = PB_INIT(VolumeMount);

    if (g_strv_length(parts) < 2 || !*parts[0] || *parts[1] != '/' ||
        (parts[2] && g_ascii_strcasecmp(parts[2], PRIVATE) != 0)) {
        fail(err, CODE_INVALID_ARGUMENT,
             "%s: \"%.80s\" is not NAME:PATH or NAME:PATH:" PRIVATE "; give such as data:/data",
             option, text);
        return NULL;
    }
    if (strchr(parts[0], '/') || *parts[0] == '.') {
        fail(err, CODE_INVALID_ARGUMENT,
             "%s: \"%.80s\" is a folder, and a volume is known by its name; see `paddock volume`, "
             "or "
             "send a folder with --workspace",
             option, parts[0]);
        return NULL;
    }
    mount.name = parts[0];
    mount.path = parts[1];
    mount.private_copy = parts[2] != NULL;
    return pb_copy(&mount);
}

GPtrArray *mounts_parse(const char *option, char **words, PbSettings *into, GError **err)
{
    g_autoptr(GPtrArray) mounts = g_ptr_array_new_with_free_func(pb_free);

    for (; words && *words; words++) {
        PbVolumeMount *mount = mount_parse(option, *words, err);

        if (!mount)
            return NULL;
        g_ptr_array_add(mounts, mount);
    }
    into->volumes = (PbVolumeMount **)mounts->pdata;
    into->n_volumes = mounts->len;
    return g_steal_pointer(&mounts);
}

const char *mount_describe(const PbVolumeMount *mount)
{
    return cell("%s:%s%s", mount->name, mount->path, mount->private_copy ? ":" PRIVATE : "");
}
