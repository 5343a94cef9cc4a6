/* Paddock's programs are installed together, so each finds the others beside itself. */
#pragma once

/* A path from the folder that holds the running program. */
char *program_path(const char *relative);
