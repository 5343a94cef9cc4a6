/* Joins the user's terminal to that of a process. */
#pragma once

#include "api/cli/client/client.h"

/* Of the user's terminal; 24 by 80 without one. */
PbTerminalSize terminal_size(void);

/*
 * Until the process ends, the user detaches, or a signal comes. Gives the process as it was last
 * seen. With `again`, the screen is filled with its last lines, and it is asked to redraw.
 */
PbProcess *terminal_attach(client *api, char *process, bool again, GError **err);
