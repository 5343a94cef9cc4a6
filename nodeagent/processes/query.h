/* Finds the process that a call names. One that its viewer may not see is like one that is not. */
#pragma once

#include "nodeagent/processes/process.h"

/* As the ledger has it, once that is up to date. */
PbProcess *query_describe(const PbProcessCall *call, GError **err);

/* NULL unless the ledger has yet to get its end. */
process *query_find_open(const PbProcessCall *call);

/* Wakes its sandbox, if it has not ended and that is paused. */
bool query_wake(const PbProcessCall *call, GError **err);
