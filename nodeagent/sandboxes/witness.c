#include "nodeagent/sandboxes/witness.h"

#include "common/audit/audit.h"

void witness(const sandbox *self, const char *what, const char *why)
{
    audit_record(&(struct audit_note){ "lifecycle", self->placement->tenant, self->placement->id,
                                       .action = what, .outcome = "ok", .detail = why });
}
