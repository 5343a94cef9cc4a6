/* What lets a guest with nothing to do cost its host nothing. */
#pragma once

/* The firmware leaves the old interval timer running, which wakes QEMU 36 times a second. */
void idle_stop_timer(void);
