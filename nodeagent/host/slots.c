#include "nodeagent/host/slots.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/view.h"

/* Above the ranges that useradd and systemd hand out, and below 2^31. */
#define FIRST_UID 0x71000000U
#define BLOCK_SIZE (2 * SLOT_COUNT)
#define BLOCK_COUNT 256
#define BLOCKS_DIR RUN_DIR "/uid-blocks"
#define STRAY_WAIT_MS 5000

static char *block_link;
static uid_t first_uid;
static bool held[SLOT_COUNT];

/* A link to its owner's id marks a block as taken, until the host or that node shuts down. */
static bool try_block(unsigned block, const char *store_id, bool take)
{
    g_autofree char *path = g_strdup_printf(BLOCKS_DIR "/%u", block);
    g_autofree char *owner = g_file_read_link(path, NULL);

    if (take ? symlink(store_id, path) < 0 : g_strcmp0(owner, store_id) != 0)
        return false;
    block_link = g_steal_pointer(&path);
    first_uid = FIRST_UID + block * BLOCK_SIZE;
    return true;
}

bool slots_open(const char *store_id, GError **err)
{
    if (!folder_make(BLOCKS_DIR, 0755, err))
        return false;
    for (unsigned i = 0; i < 2 * BLOCK_COUNT; i++)
        if (try_block(i % BLOCK_COUNT, store_id, i >= BLOCK_COUNT))
            return true;
    return fail(err, CODE_RESOURCE_EXHAUSTED,
                "no block of uids is free in " BLOCKS_DIR
                "; shut down a node, or restart the host");
}

void slots_close(void)
{
    unlink(block_link);
}

int slot_take(GError **err)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (!held[slot]) {
            slot_hold(slot);
            return slot;
        }
    }
    fail(err, CODE_RESOURCE_EXHAUSTED, "the node already runs %d guests", SLOT_COUNT);
    return NO_SLOT;
}

void slot_hold(int slot)
{
    held[slot] = true;
}

void slot_release(int slot)
{
    held[slot] = false;
}

bool slot_is_held(int slot)
{
    return held[slot];
}

uid_t slot_uid(int slot)
{
    return first_uid + slot;
}

uid_t slots_spare_uid(void)
{
    return first_uid + SLOT_COUNT;
}

uid_t slots_gateway_uid(void)
{
    return first_uid + BLOCK_SIZE - 1;
}

/* Its uid's place in the block; past the block if it is not ours. */
static uid_t place_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    struct stat info;

    return stat(path, &info) == 0 ? info.st_uid - first_uid : BLOCK_SIZE;
}

int slot_of_process(pid_t pid)
{
    uid_t place = place_of(pid);

    return place < SLOT_COUNT ? (int)place : NO_SLOT;
}

void slots_kill_strays(void)
{
    g_auto(GStrv) names = folder_list("/proc");

    for (char **name = names; *name; name++) {
        pid_t pid = (pid_t)g_ascii_strtoll(*name, NULL, 10);
        /* Opened before the check, so that it cannot be another process by the time of the kill. */
        scoped_fd int process = pidfd_open(pid, 0);
        uid_t place = place_of(pid);

        if (process < 0 || place >= BLOCK_SIZE || (place < SLOT_COUNT && held[place]))
            continue;
        pidfd_send_signal(process, SIGKILL, NULL, 0);
        poll(&(struct pollfd){ process, POLLIN }, 1, STRAY_WAIT_MS);
    }
}
