/* Deletes the records and logs that deleted tenants left. */
#pragma once

/* Looks now and each minute, so a node that was away during a deletion catches up. */
void remnants_start(void);
