/*
 * Forking: one capture, and then an inner CreateSandbox call for each copy, so that each is
 * admitted and placed as any sandbox is. The capture is stored only if the copies need further
 * nodes.
 */
#pragma once

#include "scheduler/core/state.h"

/* Answers or undoes the forks whose copies have all been answered for. */
void forks_conclude(core *c);

void forks_clear(core *c);
