#include "scheduler/core/volumes/mounts.h"

#include <limits.h>

#include "scheduler/core/name.h"

#define MOUNTS_MAX 8
#define MOUNT_PATH_MAX NAME_MAX

/* The guest's own. A volume can be neither in one nor over it. */
static const char *const reserved[] = {
    "/dev", "/proc", "/sys", "/run", "/var/run", "/etc/hostname", "/var/lib/paddock"
};

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return strncmp(path, folder, length) == 0 &&
           (length == 1 || !path[length] || path[length] == '/');
}

static bool tidy_path(PbVolumeMount *mount, GError **err)
{
    if (*mount->path != '/' || strlen(mount->path) > MOUNT_PATH_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "volume %s: give an absolute path of up to %d bytes, such as /data",
                    mount->name, MOUNT_PATH_MAX);
    g_autofree char *given = mount->path;
    /* Two slashes at the start would be kept. */
    mount->path = g_canonicalize_filename(given + strspn(given, "/"), "/");
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (is_within(mount->path, reserved[i]) || is_within(reserved[i], mount->path))
            return fail(
                err, CODE_INVALID_ARGUMENT,
                "volume %s cannot be at %s, because the guest needs %s; choose another path",
                mount->name, mount->path, reserved[i]);
    return true;
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(PbVolumeMount *const *)a)->path, (*(PbVolumeMount *const *)b)->path);
}

static bool check_apart(const PbVolumeMount *one, const PbVolumeMount *other, GError **err)
{
    if (g_str_equal(one->name, other->name))
        return fail(err, CODE_INVALID_ARGUMENT, "volume %s is given twice; give it one path",
                    one->name);
    return !g_str_equal(one->path, other->path) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "volumes %s and %s are both at %s; give each its own path", other->name, one->name,
                one->path);
}

bool mounts_tidy(PbSettings *owned, GError **err)
{
    if (owned->n_volumes > MOUNTS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "volumes: %zu is too many; a sandbox may have %d",
                    owned->n_volumes, MOUNTS_MAX);
    for (size_t i = 0; i < owned->n_volumes; i++) {
        PbVolumeMount *mount = owned->volumes[i];

        mount->inherited = false;
        if (!name_check("volume", mount->name, err) || !tidy_path(mount, err))
            return false;
        for (size_t j = 0; j < i; j++)
            if (!check_apart(mount, owned->volumes[j], err))
                return false;
    }
    if (owned->n_volumes)
        qsort(owned->volumes, owned->n_volumes, sizeof(void *), by_path);
    return true;
}

static char *in_words(const PbSettings *settings)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < settings->n_volumes; i++) {
        const PbVolumeMount *mount = settings->volumes[i];

        g_string_append_printf(text, "%s%s:%s%s", i ? ", " : "", mount->name, mount->path,
                               mount->private_copy ? ":private" : "");
    }
    return g_string_free(text, FALSE);
}

bool mounts_match(const PbSettings *asked, const PbSettings *has, GError **err)
{
    bool same = asked->n_volumes == has->n_volumes;

    for (size_t i = 0; same && i < asked->n_volumes; i++) {
        PbVolumeMount wanted = *asked->volumes[i];

        wanted.inherited = has->volumes[i]->inherited;
        same = pb_equal(&wanted, has->volumes[i]);
    }
    if (same || !asked->n_volumes)
        return true;
    g_autofree char *wanted = in_words(asked);
    g_autofree char *held = in_words(has);

    return fail(err, CODE_FAILED_PRECONDITION, "%s%s, not %s",
                *held ? "the volumes " : "no volumes", held, wanted);
}

bool mounts_inherit(const PbSettings *source, const PbSettings *asked, PbSettings *owned,
                    GError **err)
{
    const PbSettings *from = source->n_volumes ? source : asked;
    g_autoptr(GError) difference = NULL;

    for (size_t i = 0; i < owned->n_volumes; i++)
        pb_free(owned->volumes[i]);
    owned->n_volumes = from->n_volumes;
    owned->volumes = g_renew(PbVolumeMount *, owned->volumes, from->n_volumes);
    for (size_t i = 0; i < from->n_volumes; i++) {
        owned->volumes[i] = pb_copy(from->volumes[i]);
        if (from == source)
            owned->volumes[i]->private_copy = owned->volumes[i]->inherited = true;
    }
    return mounts_match(asked, owned, &difference) ||
           fail(err, CODE_FAILED_PRECONDITION, "the snapshot comes with %s; leave the volumes out",
                difference->message);
}

bool mounts_can_take(const PbSettings *has, const PbSettings *others)
{
    bool same = has->n_volumes == others->n_volumes;

    for (size_t i = 0; same && i < has->n_volumes; i++)
        same = g_str_equal(has->volumes[i]->name, others->volumes[i]->name) &&
               g_str_equal(has->volumes[i]->path, others->volumes[i]->path);
    return same && !mounts_have_writer(has);
}

bool mounts_have_writer(const PbSettings *settings)
{
    for (size_t i = 0; i < settings->n_volumes; i++)
        if (!settings->volumes[i]->private_copy)
            return true;
    return false;
}
