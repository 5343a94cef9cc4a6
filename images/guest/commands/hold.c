#include "images/guest/commands/hold.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "images/guest/base/handlers.h"
#include "images/guest/base/limits.h"
#include "images/guest/network/sever.h"

static bool held;
static struct waitq released;

static bool set_frozen(bool frozen, GError **err)
{
    static int control = -1;

    if (control < 0)
        control = open(COMMANDS_CGROUP "/cgroup.freeze", O_WRONLY | O_CLOEXEC);
    held = frozen;
    waitq_wake(&released);
    return write(control, frozen ? "1" : "0", 1) == 1 || fail_errno(err, "freeze or thaw commands");
}

bool serve_hold_processes(const PbNothing *request, PbNothing *response, GError **err)
{
    if (!set_frozen(true, err))
        return false;
    sever_prepare();
    return true;
}

bool serve_release_processes(const PbNothing *request, PbNothing *response, GError **err)
{
    return !held || set_frozen(false, err);
}

bool hold_wait(GError **err)
{
    while (held)
        if (!waitq_wait(&released, err))
            return false;
    return true;
}
