#include "api/server/foreign.h"

bool foreign_serve(const struct foreign_call *call, GBytes *first, GError **err)
{
    const struct method *method = call->rpc->method;
    scoped_pb void *request = pb_unpack(method->request, first, err);

    if (!request)
        return false;
    DISPATCH_FOREIGN_UNARY(method->id, handle, call, request, err);
    DISPATCH_FOREIGN_STREAM(method->id, handle, call, request, err);
    g_assert_not_reached();
}
