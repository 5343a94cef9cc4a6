/* SIGINT, SIGTERM and SIGHUP, for a command that has something to do before it ends. */
#pragma once

#include "common/loop/loop.h"

/* One handler at a time. A SIGHUP that nohup has set aside stays so. */
void signals_catch(uv_signal_cb handler);
void signals_release(void);
