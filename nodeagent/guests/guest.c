#include "nodeagent/guests/guest.h"

void guest_discard(guest *self)
{
    g_clear_pointer(&self->vm, vm_stop);
    g_clear_pointer(&self->disk, disk_delete);
}

static void discard_copy(void *arg)
{
    g_autofree guest *copy = arg;

    guest_discard(copy);
}

void guest_discard_later(guest self)
{
    fiber_go(discard_copy, g_memdup2(&self, sizeof self));
}
