#include "nodeagent/sandboxes/handlers.h"

#define NOT_YET(err) fail(err, CODE_UNIMPLEMENTED, "this node makes no templates")

PbTemplateInfo *serve_make_template(sandbox *target, const PbMakeOrder *request, GError **err)
{
    NOT_YET(err);
    return NULL;
}

PbNothing *serve_sweep_templates(sandbox *target, const PbSweepOrder *request, GError **err)
{
    NOT_YET(err);
    return NULL;
}

bool serve_receive_archive(sandbox *target, stream *call, GError **err)
{
    return NOT_YET(err);
}
