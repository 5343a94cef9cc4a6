/* What the node asks before it stops a guest. */
#include <unistd.h>

#include "images/guest/base/handlers.h"
#include "images/guest/commands/process.h"

bool serve_ping(const PbNothing *request, PbNothing *response, GError **err)
{
    return true;
}

bool serve_flush(const PbFlushRequest *request, PbNothing *response, GError **err)
{
    if (request->final)
        processes_end_all();
    sync();
    return true;
}
