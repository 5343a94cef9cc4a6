#include "nodeagent/guests/domain_xml.h"

#include "nodeagent/guests/machine.h"
#include "nodeagent/network/layout.h"
#include "nodeagent/storage/drives.h"

#define MMIO "<address type='virtio-mmio'/>"

#define CODE_CACHE_MIB 64

static const char kernel_arguments[] =
    "console=ttyS0 loglevel=4 panic=-1 reboot=t "
    /* Probing for hardware that microvm lacks. */
    "pci=off i8042.noaux i8042.nokbd cryptomgr.notests "
    /* A clone's clock jumps, which must not look like a broken timer or a hung CPU. */
    "no_timer_check tsc=reliable nowatchdog rcupdate.rcu_cpu_stall_suppress=1 "
    /* One touch would make 2 MiB of shared memory private. */
    "transparent_hugepage=madvise "
    /* Work that an idle guest or a new process would do for nobody. */
    "sysctl.vm.stat_interval=120 sysctl.vm.compaction_proactiveness=0 audit=0 psi=0 noautogroup "
    "lsm=landlock,yama";

static const char emulated_arguments[] =
    /* An emulated CPU does not speculate, and each clone pays to translate every instruction. */
    "mitigations=off init_on_alloc=0 randomize_kstack_offset=off preempt=none "
    /* For paddock-guest alone: SSSE3's memcpy is the slowest to emulate. */
    "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SSSE3";

/* Arguments are escaped, so they stay text whatever they hold. */
static G_GNUC_PRINTF(2, 3) void add(GString *xml, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(xml, text);
    g_string_append_c(xml, '\n');
}

static void add_limits(GString *xml, const struct vm_shape *shape, unsigned weight)
{
    add(xml, "<memory unit='MiB'>%u</memory><vcpu>%u</vcpu>", shape->memory_mib, shape->vcpus);
    add(xml, "<cputune><shares>%u</shares><period>%d</period><quota>%d</quota>", weight,
        CPU_PERIOD_US, CPU_PERIOD_US);
    add(xml, "<emulator_period>%d</emulator_period><emulator_quota>%d</emulator_quota></cputune>",
        CPU_PERIOD_US, CPU_PERIOD_US);
}

static void add_kernel(GString *xml, const struct domain_plan *plan)
{
    add(xml, "<kernel>%s</kernel><initrd>%s</initrd>", plan->boot->kernel, plan->boot->initrd);
    if (plan->shape.kvm) {
        add(xml, "<cmdline>%s</cmdline>", kernel_arguments);
        return;
    }
    /* On a busy host the kernel fails to time an emulated TSC, and then hangs. */
    add(xml, "<cmdline>%s %s tsc_early_khz=%u</cmdline>", kernel_arguments, emulated_arguments,
        plan->tsc_khz);
}

static void add_cpu(GString *xml, bool kvm)
{
    g_auto(GStrv) features = machine_cpu_features(kvm);

    add(xml, features ? "<cpu mode='custom' check='none'><model fallback='forbid'>qemu64</model>"
                      : "<cpu mode='host-passthrough'>");
    for (char **feature = features; feature && *feature; feature++)
        add(xml, "<feature policy='require' name='%s'/>", *feature);
    /* Nested guests are a large part of KVM's attack surface. */
    if (kvm)
        add(xml, "<feature policy='disable' name='vmx'/><feature policy='disable' name='svm'/>");
    add(xml, "</cpu>");
}

static void add_machine(GString *xml, const struct domain_plan *plan)
{
    add(xml, "<os><type arch='x86_64' machine='microvm'>hvm</type>");
    if (plan->origin != VM_CLONE)
        add_kernel(xml, plan);
    add(xml, "</os><on_reboot>destroy</on_reboot>");
    if (plan->shape.kvm)
        add(xml, "<features><acpi/></features>");
    else
        add(xml, "<features><acpi/><tcg><tb-cache unit='MiB'>%d</tb-cache></tcg></features>",
            CODE_CACHE_MIB);
    add_cpu(xml, plan->shape.kvm);
}

/* Every layer is named, and so is the chain's end: no file's own header chooses what is opened. */
static void add_drive(GString *xml, const char *disk_id, const char *path,
                      const PbSavedDrive *drive)
{
    /* A full host disk pauses the guest: an I/O error would cost it unwritten data. */
    add(xml,
        "<disk type='file'><driver name='qemu' type='%s' cache='writeback' discard='unmap' "
        "error_policy='enospace'/><source file='%s'/>",
        drive->n_layers ? "qcow2" : "raw", path);
    for (size_t i = drive->n_layers; i-- > 0;) {
        g_autofree char *layer = drives_part(disk_id, drive->layers[i]);

        add(xml, "<backingStore type='file'><format type='qcow2'/><source file='%s'/>", layer);
    }
    add(xml, "<backingStore/>");
    for (size_t i = 0; i < drive->n_layers; i++)
        add(xml, "</backingStore>");
    if (!drive->number)
        add(xml, "<target dev='" WRITABLE_DISK "' bus='virtio'/><serial>writable</serial>" MMIO);
    else
        add(xml,
            "<target dev='sd%c' bus='scsi'/><serial>drive%u</serial>"
            "<address type='drive' controller='0' bus='0' target='0' unit='%u'/>",
            'a' + drive->number, drive->number, drive->number);
    add(xml, "</disk>");
}

char *drive_xml(const char *disk_id, const PbSavedDrive *drive)
{
    GString *xml = g_string_new(NULL);
    g_autofree char *path = drive_path(disk_id, drive->number);

    add_drive(xml, disk_id, path, drive);
    return g_string_free(xml, FALSE);
}

static void add_drives(GString *xml, const struct domain_plan *plan)
{
    if (!plan->drives)
        add_drive(xml, NULL, plan->disk, &(PbSavedDrive)PB_INIT(SavedDrive));
    for (size_t i = 0; plan->drives && i < plan->drives->n_drives; i++) {
        g_autofree char *drive = drive_xml(plan->disk_id, plan->drives->drives[i]);

        g_string_append(xml, drive);
    }
}

static void add_devices(GString *xml, const struct domain_plan *plan)
{
    add(xml, "<devices><emulator>" QEMU_PROGRAM "</emulator>");
    add(xml,
        "<disk type='file'><driver name='qemu' type='%s'/><source file='%s'/><backingStore/>"
        "<target dev='vda' bus='virtio'/><serial>template</serial><readonly/>" MMIO "</disk>",
        plan->shape.template->joined ? "vmdk" : "raw", plan->shape.template->root);
    add_drives(xml, plan);
    /* Unlike microvm's own bus, this one takes more disks while the guest runs. */
    add(xml, "<controller type='scsi' model='virtio-scsi'>" MMIO "</controller>");
    /* Taps are not bridged, so clones may share one MAC address. */
    add(xml,
        "<interface type='ethernet'><mac address='" GUEST_MAC "'/>"
        "<target dev='%s' managed='no'/><model type='virtio'/><driver name='qemu'/>" MMIO
        "</interface>",
        plan->tap);
    add(xml, "<controller type='virtio-serial' ports='2'>" MMIO "</controller>");
    add(xml,
        "<channel type='unix'><source mode='bind' path='%s'/>"
        "<target type='virtio' name='paddock'/></channel>",
        plan->channel);
    if (plan->console)
        add(xml, "<serial type='file'><source path='%s'/></serial>", plan->console);
    else
        add(xml, "<serial type='null'/>");
    add(xml, "<controller type='usb' model='none'/><memballoon model='none'/></devices>");
}

static void add_option(GString *xml, const char *name, const char *value)
{
    add(xml, "<qemu:arg value='%s'/><qemu:arg value='%s'/>", name, value);
}

static void add_image(GString *xml, const struct domain_plan *plan)
{
    bool clone = plan->origin == VM_CLONE;
    g_autofree char *backend = g_strdup_printf(
        "memory-backend-file,id=image,size=%uM,mem-path=%s" IMAGE_RAM ",%s", plan->shape.memory_mib,
        plan->image, clone ? "share=off,readonly=on,rom=off" : "share=on");

    add_option(xml, "-object", backend);
    add_option(xml, "-machine", "memory-backend=image");
    if (clone) {
        /* The saved devices have none of a migration's preamble or description. */
        add_option(xml, "-global", "migration.send-configuration=off");
        add_option(xml, "-machine", "suppress-vmdesc=on");
        add_option(xml, "-incoming", "defer");
    }
}

char *domain_xml(const struct domain_plan *plan)
{
    GString *xml = g_string_new(NULL);

    add(xml, "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>",
        plan->shape.kvm ? "kvm" : "qemu");
    add(xml, "<name>%s</name>", plan->name);
    add_limits(xml, &plan->shape, plan->weight ?: CPU_WEIGHT);
    add_machine(xml, plan);
    add_devices(xml, plan);
    add(xml, "<seclabel type='static' model='dac' relabel='no'><label>+%u:+%u</label></seclabel>",
        plan->uid, plan->uid);
    add(xml, "<qemu:commandline>");
    /* There is no switch for a clone to announce itself to. */
    add_option(xml, "-global", "virtio-net-device.guest_announce=off");
    /* Nothing sets up the old interrupt controller, so an early tick would be a divide error. */
    if (!plan->shape.kvm)
        add_option(xml, "-machine", "pic=off");
    if (plan->origin != VM_BOOTED)
        add_image(xml, plan);
    add(xml, "</qemu:commandline>");
    /* With this capability libvirt reads each CPU flag in a monitor call of its own: 360 ms. */
    add(xml,
        "<qemu:capabilities><qemu:del capability='cpu-unavailable-features'/></qemu:capabilities>");
    add(xml, "</domain>");
    return g_string_free(xml, FALSE);
}
