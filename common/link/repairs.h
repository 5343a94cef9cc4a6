/* Stand-ins for functions that nng calls, which mend three ways in which it stops for good. */
#pragma once

/* Before a socket is opened. */
void repairs_install(void);
