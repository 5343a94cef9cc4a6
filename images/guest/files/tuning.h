#pragma once

/* Sets this process and its kernel up for the file calls. Call it once /proc is there. */
void files_tune(void);
