#include "nodeagent/snapshots/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/hex.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/vault/vault.h"

#define LEASE_TRIES 1000
#define LEASE_RETRY_US 2000

void scratch_files_remove(const disk *owner)
{
    remove_matching(DRIVES_DIR "/%s/" SCRATCH "*", owner->id);
}

bool part_link(const disk *owner, const PbPart *part, const PbSavedKeys *keys, GError **err)
{
    if (!part || !is_sha256(part->digest))
        return fail(err, CODE_DATA_LOSS, "the saved state's manifest is damaged");
    g_autofree char *name = drives_part(owner->id, part);
    g_autofree char *path = vault_fetch(part, keys, err);

    if (!path || !disk_make_folder(owner->id, err))
        return false;
    return link(path, name) == 0 || errno == EEXIST || fail_errno(err, "link %s", name);
}

bool parts_link(const disk *owner, PbPart *const *parts, size_t count, const PbSavedKeys *keys,
                GError **err)
{
    for (size_t i = 0; i < count; i++)
        if (!part_link(owner, parts[i], keys, err))
            return false;
    return true;
}

PbPart *part_keep(const disk *owner, const char *path, bool shared, GError **err)
{
    g_autoptr(PbPart) part = vault_keep(path, shared, err);

    return part && part_link(owner, part, NULL, err) ? g_steal_pointer(&part) : NULL;
}

bool file_lend(const char *path, uid_t uid, GError **err)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

    return (fd >= 0 && fchown(fd, uid, uid) == 0) || fail_errno(err, "hand over %s", path);
}

int file_take_back(const char *path, GError **err)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

    /* A lease that is broken would otherwise send SIGIO, which ends a process. */
    if (fd < 0 || fchown(fd, 0, 0) < 0 || fchmod(fd, 0400) < 0 || fcntl(fd, F_SETSIG, SIGURG) < 0) {
        fail_errno(err, "take back %s", path);
        return -1;
    }
    /* The kernel refuses this lease while the file is open or mapped for writing. */
    for (int tries = 0; fcntl(fd, F_SETLEASE, F_RDLCK) < 0; tries++) {
        if (errno != EAGAIN || tries == LEASE_TRIES) {
            fail_errno(err, "make sure that QEMU has closed %s", path);
            return -1;
        }
        g_usleep(LEASE_RETRY_US);
    }
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return g_steal_fd(&fd);
}

void parts_append(PbPart ***parts, size_t *count, PbPart *part)
{
    *parts = g_renew(PbPart *, *parts, *count + 1);
    (*parts)[(*count)++] = part;
}

void parts_remove(PbPart **parts, size_t *count, size_t index)
{
    pb_free(parts[index]);
    for ((*count)--; index < *count; index++)
        parts[index] = parts[index + 1];
}

static void want(GHashTable *wanted, PbPart *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_hash_table_add(wanted, parts[i]->digest);
}

struct pruning {
    const disk *owner;
    GHashTable *wanted;
};

static bool unlink_others(void *arg, GError **err)
{
    const struct pruning *job = arg;
    g_autofree char *folder = drives_file(job->owner->id, "");
    g_auto(GStrv) names = folder_list(folder);

    for (char **name = names; *name; name++) {
        g_autofree char *path = drives_file(job->owner->id, *name);

        if (g_str_has_prefix(*name, SCRATCH) ||
            (g_str_has_prefix(*name, PART_LINK) &&
             !g_hash_table_contains(job->wanted, *name + strlen(PART_LINK))))
            unlink(path);
    }
    return true;
}

static void want_noted(GHashTable *wanted, const PbGuestNote *note)
{
    for (size_t i = 0; i < note->n_marks; i++)
        want(wanted, note->marks[i]->drive->layers, note->marks[i]->drive->n_layers);
    if (note->memory)
        want(wanted, note->memory->layers, note->memory->n_layers);
}

void parts_prune(const disk *owner, const PbDriveList *drives, PbGuestNote *const *notes,
                 size_t count)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < drives->n_drives; i++)
        want(wanted, drives->drives[i]->layers, drives->drives[i]->n_layers);
    for (size_t i = 0; i < count; i++)
        want_noted(wanted, notes[i]);
    fiber_offload(unlink_others, &(struct pruning){ owner, wanted }, NULL);
}
