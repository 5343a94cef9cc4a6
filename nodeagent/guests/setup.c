#include "nodeagent/guests/setup.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nodeagent/host/files.h"
#include "nodeagent/host/reaper.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/host/view.h"
#include "nodeagent/network/namespace.h"
#include "nodeagent/storage/records.h"

#define LOCK_TRIES 750
#define LOCK_RETRY_US 20000

/* Held until the process ends. One that was just killed may still have it, until an fsync returns.
 */
static bool lock_state(const char *state, GError **err)
{
    int folder = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int tries = 0; flock(folder, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (tries == LOCK_TRIES)
            return fail(err, CODE_FAILED_PRECONDITION, "another node is using %s; stop it first",
                        state);
        g_usleep(LOCK_RETRY_US);
    }
    return true;
}

bool setup_host(const char *state, const char *images, GError **err)
{
    g_autofree char *private = g_build_filename(state, "private", NULL);
    g_autofree char *database = g_build_filename(private, "node.db", NULL);

    if (geteuid() != 0)
        return fail(err, CODE_PERMISSION_DENIED, "a node needs root; run it with sudo");
    /* Guests' uids must get through the folders that we and libvirt make. */
    umask(022);
    return reaper_start(err) && folder_make(state, 0711, err) && lock_state(state, err) &&
           folder_make(private, 0700, err) && records_open(database, err) &&
           slots_open(records_store_id(), err) && namespace_open(records_store_id(), err) &&
           view_enter(state, images, err);
}

void setup_undo(void)
{
    namespace_remove();
    slots_close();
}
