#include "nodeagent/guests/vm_private.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/storage/drives.h"

struct attachment {
    virDomain *domain;
    const char *xml;
};

static bool attach(void *arg, GError **err)
{
    const struct attachment *job = arg;

    return virDomainAttachDevice(job->domain, job->xml) == 0 ||
           fail_libvirt(err, "attach a volume");
}

bool vm_attach_drive(vm *self, const disk *owner, unsigned number, GError **err)
{
    g_autoptr(PbDriveList) list = drives_list(owner->id, err);
    const PbSavedDrive *drive = list ? drive_find(list->drives, list->n_drives, number) : NULL;

    if (!drive)
        return list && fail(err, CODE_INTERNAL, "the disk %s has no drive %u", owner->id, number);
    g_autofree char *xml = drive_xml(owner->id, drive);
    return disk_give(owner->id, slot_uid(self->slot), err) &&
           fiber_offload(attach, &(struct attachment){ self->domain, xml }, err);
}
