#include "api/server/foreign.h"

#define DEFINE(id, name, Request, Response)                                                        \
    static bool call_##name(const struct foreign_call *call, GBytes *bytes, GError **err)          \
    {                                                                                              \
        g_autoptr(Pb##Request) request = pb_unpack(PB_TYPE(Request), bytes, err);                  \
        return request && handle_##name(call, request, err);                                       \
    }
FOREIGN_METHODS(DEFINE, DEFINE)

#define ROW(id, name, Request, Response) [id] = call_##name,
static bool (*const handlers[METHOD_COUNT])(const struct foreign_call *, GBytes *,
                                            GError **) = { FOREIGN_METHODS(ROW, ROW) };

bool foreign_serve(const struct foreign_call *call, GBytes *first, GError **err)
{
    return handlers[call->rpc->method->id](call, first, err);
}
