/* The guest's devices, with real libvirt and QEMU. */
#include "tests/unit/guests/real.h"

#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/libvirt.h"

#define SMALL_MIB 64
#define LARGE_MIB 3000

/* What the source does before it is captured. The loop's file is open, unlinked and unsynced. */
static char before_capture[] =
    "seq 200000 >synced; sync; seq 100000 >cached;"
    "(exec 3<>open; rm open; while :; do echo >&3; sleep 0.05; done) & echo $! >pid";

static struct template template;
static memory_image *image;

static void assert_runs(const guest *clone, uint32_t disk_mib, const char *command)
{
    assert_ok(guest_rehearse(clone->vm, &template, disk_mib, command, err));
}

static void assert_host_runs(const char *program, const char *path)
{
    g_autofree char *command = g_strjoin(" ", program, path, NULL);
    g_autofree char *output = NULL;
    int status;

    assert_ok(g_spawn_command_line_sync(command, &output, NULL, &status, err) &&
              g_spawn_check_wait_status(status, err));
}

static int capture(void **state)
{
    template = *real_open();
    template.warm = before_capture;
    struct size_class class = { { &template, .vcpus = 1, .memory_mib = 256 }, SMALL_MIB };
    assert_ok(image = memory_image_open(&class, err));
    return 0;
}

static void disk_and_memory_come_back_together_and_the_disk_grows(void **state)
{
    g_auto(guest) grown = { 0 };
    g_auto(guest) sibling = { 0 };

    assert_ok(memory_image_clone(image, CPU_WEIGHT, &grown, err) &&
              memory_image_clone(image, CPU_WEIGHT, &sibling, err));
    assert_ok(vm_grow_disk(grown.vm, LARGE_MIB, err));
    assert_runs(&grown, LARGE_MIB,
                "set -e; kill -0 $(cat pid); head -c 100M /dev/zero >big; rm cached; sync;"
                "echo 3 | sudo tee /proc/sys/vm/drop_caches; seq 200000 | cmp - synced;"
                "test $(df -m --output=size . | tail -n 1) -gt 2800");
    assert_runs(&sibling, SMALL_MIB,
                "set -e; kill -0 $(cat pid); test ! -e big; seq 100000 | cmp - cached;"
                "test $(df -m --output=size . | tail -n 1) -le 64");

    /* The first run replays the journal, as the next boot would. The second must find no fault. */
    assert_ok(guest_flush(grown.vm, true, err));
    g_clear_pointer(&grown.vm, vm_stop);
    assert_host_runs("/sbin/e2fsck -p -E journal_only", grown.disk->path);
    assert_host_runs("/sbin/e2fsck -fn", grown.disk->path);
}

static bool attach_disk(void *arg, GError **err)
{
    const guest *clone = arg;
    g_autofree char *name = g_strdup_printf("%s-%d", clone->disk->id, vm_slot(clone->vm));
    g_autoptr(virDomain) domain = virDomainLookupByName(libvirt_connection(), name);
    const char *xml = "<disk type='file'><driver name='qemu' type='raw'/><readonly/>"
                      "<source file='" STATE_DIR "/extra'/><target dev='sda' bus='scsi'/></disk>";

    return virDomainAttachDevice(domain, xml) == 0 || fail_libvirt(err, "attach a disk");
}

static void a_running_clone_takes_another_disk(void **state)
{
    g_auto(guest) clone = { 0 };
    static const char content[4096] = "from the host";

    assert_ok(g_file_set_contents(STATE_DIR "/extra", content, sizeof content, err));
    assert_ok(memory_image_clone(image, CPU_WEIGHT, &clone, err));
    assert_runs(&clone, SMALL_MIB, "test ! -e /dev/sda");
    assert_ok(fiber_offload(attach_disk, &clone, err));
    assert_runs(
        &clone, SMALL_MIB,
        "timeout 30 sh -c 'until sudo grep -q \"from the host\" /dev/sda; do sleep 0.1; done'");
}

static int run_suite(void *unused)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disk_and_memory_come_back_together_and_the_disk_grows),
        cmocka_unit_test(a_running_clone_takes_another_disk),
    };

    return cmocka_run_group_tests(tests, capture, NULL);
}

int main(void)
{
    real_main(run_suite);
}
