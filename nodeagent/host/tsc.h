#pragma once

/* The rate of the host's time-stamp counter, which an emulated guest reads too. Measured once. */
unsigned host_tsc_khz(void);
