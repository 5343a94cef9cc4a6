#include "nodeagent/guests/vm.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/guests/vm_private.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/host/tsc.h"
#include "nodeagent/network/namespace.h"
#include "nodeagent/network/tap.h"
#include "nodeagent/storage/cache.h"
#include "nodeagent/storage/drives.h"

#define CHANNELS_DIR PRIVATE_DIR "/channels"

/* What QEMU needs beside the guest's memory: its heap, the emulator's code and disk buffers. */
#define QEMU_OVERHEAD_MIB 256
#define PAGE_TABLES_SHARE 128

#define QUERY_STATUS "{\"execute\":\"query-status\"}"
#define RETRY_GLIMPSE_MS 100
#define LOAD_POLL_US 2000
#define FORGET_POLL_US 5000
#define FORGET_POLLS 2000

struct job {
    vm *vm;
    const char *text;
    uint64_t number;
};

static char *channel_path(const vm *self)
{
    return g_strconcat(CHANNELS_DIR "/", self->name, NULL);
}

static bool open_process(vm *self, GError **err)
{
    self->pid = libvirt_pid(self->name);
    int fd = pidfd_open(self->pid, 0);

    if (fd < 0)
        return fail_errno(err, "find the QEMU of %s", self->name);
    self->process = io_new(fd, err);
    return self->process != NULL;
}

static bool open_channel(vm *self, bool torn, GError **err)
{
    g_autofree char *path = channel_path(self);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return fail_errno(err, "connect to the guest %s", self->name);
    self->channel = channel_to_guest(g_steal_fd(&fd), torn, NULL, err);
    return self->channel != NULL;
}

bool vm_connect(vm *self, bool torn, GError **err)
{
    return open_process(self, err) && open_channel(self, torn, err);
}

/* Not in the XML, where it would also let QEMU lock that much memory. */
static bool limit_memory(virDomain *domain, uint64_t guest_mib, GError **err)
{
    uint64_t mib = guest_mib + guest_mib / PAGE_TABLES_SHARE + QEMU_OVERHEAD_MIB;
    virTypedParameter limit = { VIR_DOMAIN_MEMORY_HARD_LIMIT, VIR_TYPED_PARAM_ULLONG,
                                .value.ul = mib << 10 };

    return virDomainSetMemoryParameters(domain, &limit, 1, VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(err, "limit a guest's memory");
}

static bool create_domain(void *arg, GError **err)
{
    const struct job *job = arg;

    job->vm->domain = virDomainCreateXML(libvirt_connection(), job->text, 0);
    return job->vm->domain ? limit_memory(job->vm->domain, job->number, err)
                           : fail_libvirt(err, "start a guest");
}

/* libvirt has already told QEMU to run, so it does as soon as the devices are loaded. */
static bool load_devices(void *arg, GError **err)
{
    const struct job *job = arg;
    g_autofree char *command = g_strdup_printf(
        "{\"execute\":\"migrate-incoming\",\"arguments\":{\"uri\":\"file:%s" IMAGE_DEVICES "\"}}",
        job->text);

    g_autofree char *reply = libvirt_monitor(job->vm->domain, command, err);

    /* Until then QEMU has not taken over the disks. A failed load ends it, and so this loop. */
    for (bool loading = true; reply && loading; loading = reply && strstr(reply, "inmigrate")) {
        g_usleep(LOAD_POLL_US);
        g_free(reply);
        reply = libvirt_monitor(job->vm->domain, QUERY_STATUS, err);
    }
    return reply != NULL;
}

static vm *vm_new(const char *disk_id, int slot)
{
    vm *self = g_new(vm, 1);

    *self = (vm){ .name = g_strdup_printf("%s-%d", disk_id, slot),
                  .disk_id = g_strdup(disk_id),
                  .slot = slot,
                  .scale = g_rc_box_new0(struct scale),
                  .image_ram = -1 };
    return self;
}

static vm *create(const struct vm_shape *shape, enum vm_origin origin, const char *image,
                  const disk *writable, bool torn, GError **err)
{
    g_autoptr(PbDriveList) drives = drives_list(writable->id, err);
    int slot = drives && cache_fetch(shape->template, err) ? slot_take(err) : NO_SLOT;

    if (slot == NO_SLOT)
        return NULL;
    g_autoptr(vm) self = vm_new(writable->id, slot);
    /* Others wait for a source, and there is one at a time. */
    self->scale->weight = origin != VM_SOURCE && shape->weight ? shape->weight : CPU_WEIGHT;
    struct tap tap = tap_of(slot);
    g_autofree char *socket_path = channel_path(self);
    g_autofree char *console = origin == VM_SOURCE ? g_strconcat(image, IMAGE_CONSOLE, NULL) : NULL;
    g_autofree char *xml = domain_xml(&(struct domain_plan){
        .shape = *shape,
        .origin = origin,
        .image = image,
        .boot = catalog_boot_files(),
        .name = self->name,
        .disk_id = writable->id,
        .drives = drives,
        .tap = tap.name,
        .channel = socket_path,
        .console = console,
        .uid = slot_uid(slot),
        .weight = self->scale->weight,
        .tsc_khz = shape->kvm || origin == VM_CLONE ? 0 : host_tsc_khz(),
    });
    if (origin == VM_SOURCE && chown(image, slot_uid(slot), slot_uid(slot)) < 0) {
        fail_errno(err, "hand over %s", image);
        return NULL;
    }
    /* QEMU inherits the namespace, so even one that is broken into has no network. */
    if (!libvirt_leave_trace(self->name, err) || !disk_give(writable->id, slot_uid(slot), err) ||
        !note_begin(self, shape, origin == VM_CLONE ? image : NULL, err) ||
        !tap_create(slot, err) ||
        !namespace_offload(create_domain, &(struct job){ self, xml, shape->memory_mib }, err) ||
        !vm_connect(self, torn, err))
        return NULL;
    return g_steal_pointer(&self);
}

vm *vm_start_waiting(const struct vm_shape *shape, const char *image, const disk *writable,
                     bool torn, GError **err)
{
    return create(shape, VM_CLONE, image, writable, torn, err);
}

bool vm_load_devices(vm *self, const char *image, GError **err)
{
    return fiber_offload(load_devices, &(struct job){ self, image }, err);
}

vm *vm_start(const struct vm_shape *shape, enum vm_origin origin, const char *image,
             const disk *writable, GError **err)
{
    g_autoptr(vm) self = create(shape, origin, image, writable, false, err);

    return self && (origin != VM_CLONE || vm_load_devices(self, image, err))
               ? g_steal_pointer(&self)
               : NULL;
}

void vm_kill(vm *self)
{
    if (self->process)
        pidfd_send_signal(io_fd(self->process), SIGKILL, NULL, 0);
}

static void sweep(const char *name, bool crashed)
{
    g_autofree char *disk_id = g_strndup(name, strcspn(name, "-"));

    /* The uid will be another guest's. */
    disk_give(disk_id, 0, NULL);
    note_remove(disk_id);
    remove_matching(CHANNELS_DIR "/%s", name);
    libvirt_sweep(name, crashed);
}

bool vm_forget_domain(void *arg, GError **err)
{
    vm *self = arg;

    if (self->domain)
        virDomainDestroy(self->domain);
    /* libvirt may have seen QEMU end first, and be cleaning up on a thread of its own. */
    for (int i = 0; self->domain && i < FORGET_POLLS && virDomainIsActive(self->domain) >= 0; i++)
        g_usleep(FORGET_POLL_US);
    return true;
}

static bool forget_and_sweep(void *arg, GError **err)
{
    vm *self = arg;

    vm_forget_domain(self, err);
    /* libvirt leaves the cgroup of one that ended while it was reconnecting. */
    sweep(self->name, self->adopted);
    return true;
}

void vm_stop(vm *self)
{
    if (!self)
        return;
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    /* libvirt's own way is a SIGTERM, which flushes disks, and a poll every 200 ms. */
    vm_kill(self);
    g_clear_pointer(&self->release, stream_close);
    channel_free(self->channel);
    if (self->process)
        io_wait(self->process, UV_READABLE, NULL);
    io_close(self->process);
    namespace_offload(forget_and_sweep, self, NULL);
    g_clear_pointer(&self->domain, virDomainFree);
    tap_remove(self->slot);
    slot_release(self->slot);
    libvirt_leave_paused(self->name, false);
    fd_close(&self->image_ram);
    g_rc_box_release(self->scale);
    pb_free(self->note);
    g_free(self->disk_id);
    g_free(self->name);
    g_free(self);
}

channel *vm_channel(const vm *self)
{
    return self->channel;
}

int vm_slot(const vm *self)
{
    return self->slot;
}

static bool save_devices(void *arg, GError **err)
{
    const struct job *job = arg;

    return vm_tell(job->vm, "stop", NULL, err) && vm_write_devices(job->vm, job->text, err);
}

bool vm_save_devices(vm *self, const char *path, GError **err)
{
    return fiber_offload(save_devices, &(struct job){ self, path }, err);
}

static bool grow_disk(void *arg, GError **err)
{
    const struct job *job = arg;

    return virDomainBlockResize(job->vm->domain, WRITABLE_DISK, job->number << 20,
                                VIR_DOMAIN_BLOCK_RESIZE_BYTES) == 0 ||
           fail_libvirt(err, "grow the disk");
}

bool vm_grow_disk(vm *self, uint32_t size_mib, GError **err)
{
    return fiber_offload(grow_disk, &(struct job){ self, .number = size_mib }, err);
}

static bool waits_for_room(void *domain, GError **err)
{
    g_autofree char *reply = libvirt_monitor(domain, QUERY_STATUS, err);

    return reply && strstr(reply, "io-error");
}

bool vm_waits_for_room(vm *self)
{
    /* It is resumed every second to try again, and so can be seen running for a moment. */
    return fiber_offload(waits_for_room, self->domain, NULL) ||
           (fiber_sleep(RETRY_GLIMPSE_MS, NULL) &&
            fiber_offload(waits_for_room, self->domain, NULL));
}

static bool lacks_memory_limit(virDomain *domain)
{
    virTypedParameter limits[4];
    int count = G_N_ELEMENTS(limits);
    unsigned long long kib = 0;

    if (virDomainGetMemoryParameters(domain, limits, &count, VIR_DOMAIN_AFFECT_LIVE) == 0)
        virTypedParamsGetULLong(limits, count, VIR_DOMAIN_MEMORY_HARD_LIMIT, &kib);
    return kib == VIR_DOMAIN_MEMORY_PARAM_UNLIMITED;
}

/* libvirt reconnects to each QEMU in the background. A monitor call waits for that. */
static bool list_domains(void *arg, GError **err)
{
    virDomain ***domains = arg;

    if (virConnectListAllDomains(libvirt_connection(), domains, 0) < 0)
        return fail_libvirt(err, "list guests");
    for (virDomain **domain = *domains; *domain; domain++) {
        g_autofree char *status = libvirt_monitor(*domain, QUERY_STATUS, NULL);

        /* It paused for room while there was no node, or the last one died in a capture. */
        if (status && (strstr(status, "io-error") || strstr(status, "paused")))
            g_free(libvirt_monitor(*domain, "{\"execute\":\"cont\"}", NULL));
        /* The last node died just as it had started this one. */
        if (lacks_memory_limit(*domain))
            limit_memory(*domain, virDomainGetMaxMemory(*domain) >> 10, NULL);
    }
    return true;
}

/* A guest that ended a moment ago, or that was still starting, goes to `broken`. */
static void adopt(virDomain *domain, GHashTable *by_disk, GPtrArray *broken)
{
    const char *name = virDomainGetName(domain);
    g_auto(GStrv) parts = g_strsplit(name, "-", 2);
    guint64 slot;

    if (!parts[1] || !g_ascii_string_to_unsigned(parts[1], 10, 0, SLOT_COUNT - 1, &slot, NULL)) {
        log_warning("the domain %s is not one of Paddock's; it is left running", name);
        return;
    }
    vm *self = vm_new(parts[0], (int)slot);
    self->domain = domain;
    self->adopted = true;
    note_recover(self);
    virDomainRef(domain);
    slot_hold(self->slot);
    if (vm_connect(self, true, NULL) && vm_go_on(self, NULL))
        g_hash_table_insert(by_disk, g_strdup(parts[0]), self);
    else
        g_ptr_array_add(broken, self);
}

static void sweep_dead_domains(void)
{
    g_auto(GStrv) traces = libvirt_traces();

    slots_kill_strays();
    for (char **name = traces; *name; name++) {
        g_autoptr(virDomain) domain = virDomainLookupByName(libvirt_connection(), *name);

        if (!domain)
            sweep(*name, true);
    }
}

GHashTable *vms_recover(GError **err)
{
    g_autoptr(GHashTable) by_disk = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) broken = g_ptr_array_new();
    g_autofree virDomain **domains = NULL;

    if (!folder_make(CHANNELS_DIR, 0700, err) || !libvirt_open(err) ||
        !fiber_offload(list_domains, &domains, err))
        return NULL;
    for (virDomain **domain = domains; *domain; domain++) {
        adopt(*domain, by_disk, broken);
        virDomainFree(*domain);
    }
    sweep_dead_domains();
    if (!taps_recover(err))
        return NULL;
    for (unsigned i = 0; i < broken->len; i++)
        vm_stop(broken->pdata[i]);
    return g_steal_pointer(&by_disk);
}
