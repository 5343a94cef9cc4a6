/* Moving every sandbox off a cordoned node, a few at a time. */
#pragma once

#include "scheduler/core/state.h"

/* Begins, or carries on. It goes on by itself for as long as something can be moved. */
void drain_begin(core *c, struct node *node);

/* Why it cannot be moved, or NULL. */
const char *drain_problem(const struct node *node, const struct sandbox *sandbox);

/* How many are on their way. */
unsigned drain_moving(const struct node *node);

/* A move off that node is over. The failure may be NULL. */
void drain_note(core *c, struct node *node, const struct sandbox *sandbox, const GError *failure);

void drains_tick(core *c);
void drain_free(struct drain *self);
