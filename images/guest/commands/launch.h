/* Turns a RunRequest into a process, on pipes or on a terminal. */
#pragma once

#include "common/base/method.h"
#include "common/loop/io.h"
#include "images/guest/commands/process.h"

/* Our ends. */
struct wiring {
    io *stdio[3]; /* a terminal has no stderr */
    /* A terminal's other end, or -1. Held, so that it lasts while the command has it closed. */
    int terminal;
};

/* Clear the wiring even if this fails. */
process *launch(const PbRunRequest *request, struct wiring *wiring, GError **err);

/* The same, and the process gets `extra` as CODE_FD. */
process *launch_with(const PbRunRequest *request, int extra, struct wiring *wiring, GError **err);

bool wiring_resize(const struct wiring *self, const PbTerminalSize *size, GError **err);
void wiring_clear(struct wiring *self);
