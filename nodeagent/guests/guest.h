/* A vm and its disk, owned together until a sandbox takes them. */
#pragma once

#include "nodeagent/guests/vm.h"

typedef struct guest {
    vm *vm;
    disk *disk;
} guest;

/* Stops the one and deletes the other. Waits. */
void guest_discard(guest *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(guest, guest_discard)

/* The same in the background, to keep it off a request's path. */
void guest_discard_later(guest self);
