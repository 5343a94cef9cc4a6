#include "common/audit/audit.h"

#include "common/daemon/log.h"

void audit_record(const struct audit_note *note)
{
    log_fields("info", NULL, "audit",
               (const char *[]){ "type", note->type, "tenant", note->tenant, "sandbox",
                                 note->sandbox, "action", note->action, "outcome", note->outcome,
                                 NULL });
}
