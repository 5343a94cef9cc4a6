/* Capturing real guests, and starting others from what was captured. */
#include "tests/unit/guests/real.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/guests/vm_private.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/tap.h"
#include "nodeagent/snapshots/chain.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/snapshots/state.h"
#include "nodeagent/vault/vault.h"

#define FORGET_CACHES "sync; echo 3 >/proc/sys/vm/drop_caches;"
/* It holds its answer only in memory, and gives it once for each line that it is sent. */
#define START_KEEPER                                                                               \
    "mkfifo /run/ask /run/told; (secret=kept; while read x </run/ask; do"                          \
    " echo $secret >/run/told; done) >/dev/null 2>&1 &"
#define ASK_KEEPER "echo >/run/ask; cat /run/told"
#define MOUNT_SDA "perl -e '@a = qw(/dev/sda /mnt ext4); exit !!syscall(165, @a, 0, 0)' && "
#define MIB ((uint64_t)1 << 20)
#define ROOM (4096 * MIB)

static struct size_class class;
static memory_image *image;
static PbSettings settings = PB_INIT(Settings);

static PbPlacement placement_of(const char *id)
{
    PbPlacement placement = PB_INIT(Placement);

    placement.id = (char *)id;
    placement.settings = &settings;
    placement.template_digest = class.shape.template->digest;
    return placement;
}

static void run(guest on, const char *command)
{
    g_free(real_run(on.vm, command));
}

#define assert_says(on, command, expected)                                                         \
    do {                                                                                           \
        g_autofree char *said = real_run((on).vm, command);                                        \
        assert_string_equal(said, expected);                                                       \
    } while (0)

static guest new_guest(void)
{
    PbPlacement placement = placement_of("sb-source00000000000000");
    guest made;

    assert_ok(memory_image_clone(image, CPU_WEIGHT, &made, err) &&
              guest_claim(made.vm, class.shape.template, &placement, false, err));
    return made;
}

static PbSavedState *try_capture(guest source, bool disk_only, bool for_good, GError **err)
{
    return snapshot_capture(
        &(struct capture_order){ source, class.shape.template->digest, disk_only, for_good }, err);
}

static PbSavedState *capture(guest source, bool disk_only)
{
    PbSavedState *saved;

    assert_ok(saved = try_capture(source, disk_only, false, err));
    return saved;
}

static bool try_restore(PbSavedState *saved, const char *id, bool disk_only, guest *out,
                        GError **err)
{
    PbPlacement placement = placement_of(id);
    PbSavedStart from = PB_INIT(SavedStart);

    from.state = saved;
    from.disk_only = disk_only;
    placement.saved = &from;
    if (!snapshot_restore(&placement, CPU_WEIGHT, out, err))
        return false;
    if (out->vm)
        return snapshot_go_on(out->vm, err);
    return (out->vm = vm_start(&class.shape, VM_BOOTED, NULL, out->disk, err)) &&
           guest_claim(out->vm, class.shape.template, &placement, true, err);
}

static guest restore(PbSavedState *saved, const char *id)
{
    guest made = { 0 };

    assert_ok(try_restore(saved, id, false, &made, err));
    return made;
}

/* Pauses it and resumes it. */
static PbSavedManifest *next_generation(guest *one)
{
    g_autoptr(PbSavedState) saved = NULL;

    assert_ok(saved = try_capture(*one, false, true, err));
    guest_discard(one);
    *one = restore(saved, "sb-source00000000000000");
    return state_open(saved, NULL, NULL);
}

static int open_node(void **state)
{
    /* So that it can be made to fill. The mount is this process's own. */
    assert_int_equal(mount("state", STATE_DIR, "tmpfs", 0, "mode=711,size=4g"), 0);
    assert_int_equal(mkdir(PRIVATE_DIR, 0700), 0);
    class = (struct size_class){ { real_open(), .vcpus = 1, .memory_mib = DEFAULT_MEMORY_MIB },
                                 DEFAULT_DISK_MIB };
    settings.cpus = 1;
    settings.memory_mib = DEFAULT_MEMORY_MIB;
    settings.disk_mib = DEFAULT_DISK_MIB;
    assert_ok(vault_open(&(struct vault_config){ 4096, 0, VAULT_RECENT_SECONDS }, err) &&
              (image = memory_image_open(&class, err)));
    return 0;
}

static void copies_have_the_instant_and_nothing_else_in_common(void **state)
{
    static const char first_words[] = "head -c16 /dev/urandom | od -An -tx1";
    g_auto(guest) source = new_guest();

    run(source, START_KEEPER "echo before >file; date -s 2001-01-01; hostname mine;"
                             "(until test -e /run/stop; do read name </proc/sys/kernel/hostname;"
                             " echo $name >>/run/seen; done) >/dev/null 2>&1 &");
    g_autoptr(PbSavedState) saved = capture(source, false);
    assert_false(saved->unflushed);
    assert_says(source, "echo after >file; touch /run/stop;" ASK_KEEPER, "kept");

    g_auto(guest) copy = restore(saved, "sb-copy0000000000000000");
    g_auto(guest) resumed = restore(saved, "sb-source00000000000000");
    g_autofree char *one = real_run(copy.vm, first_words);
    g_autofree char *other = real_run(resumed.vm, first_words);
    assert_string_not_equal(one, other);
    assert_says(resumed, "touch /run/stop; hostname", "mine");
    assert_says(copy, "touch /run/stop; uniq /run/seen | tail -n1; cat /etc/hostname",
                "sb-copy0000000000000000\nsb-copy0000000000000000");
    g_autofree char *time = real_run(copy.vm, "date +%s");
    assert_in_range(g_ascii_strtoll(time, NULL, 10), saved->taken_us / G_USEC_PER_SEC - 1,
                    g_get_real_time() / G_USEC_PER_SEC + 1);
    assert_says(copy, FORGET_CACHES "cat file; echo copy >file; sync;" ASK_KEEPER, "before\nkept");
    assert_says(resumed, FORGET_CACHES "cat file", "before");
    g_autofree char *own = real_run(copy.vm, "cat /etc/machine-id; hostname -I");
    g_autofree char *theirs = real_run(source.vm, "cat /etc/machine-id; hostname -I");
    assert_memory_not_equal(own, theirs, 32);
    assert_string_not_equal(own + 32, theirs + 32);
}

static void a_capture_holds_only_what_changed_and_chains_stay_short(void **state)
{
    g_auto(guest) source = new_guest();
    g_autoptr(PbSavedState) saved = NULL;

    run(source, "seq 1000000 >large; seq 200000 >doomed; cp large /run/large");
    pb_free(capture(source, true));
    run(source, "rm doomed; dd if=/dev/zero of=large bs=64k seek=2 count=4 conv=notrunc;"
                "dd if=/dev/zero of=/run/large bs=64k seek=2 count=4 conv=notrunc");
    for (int i = 0; i <= CHAIN_MAX; i++) {
        run(source, "echo line >>lines");
        pb_free(saved);
        saved = capture(source, true);
        assert_null(saved->machine);
        assert_in_range(saved->added_bytes, 1, 5 * MIB);
    }
    g_autoptr(PbSavedManifest) manifest = next_generation(&source);
    assert_int_equal(manifest->drives[0]->n_layers, CHAIN_MAX);
    assert_says(source, FORGET_CACHES "cmp large /run/large && wc -l <lines && ls",
                "9\nlarge\nlines");
}

static ino_t mapped_file(guest one)
{
    struct stat info;

    assert_int_equal(fstat(vm_image_ram(one.vm), &info), 0);
    return info.st_ino;
}

/* Each turn is too large to copy twice, so it becomes a layer that is mapped. */
static void generations_share_their_memory_and_fold_its_layers(void **state)
{
    g_auto(guest) one = new_guest();

    run(one, START_KEEPER "dd if=/dev/urandom of=/run/seed bs=64k count=1");
    for (int turn = 0; turn < 4; turn++) {
        g_autofree char *fill = g_strdup_printf(
            "cat $(yes /run/seed | head -n 140) >/dev/shm/%d; echo %d >>turns", turn, turn);

        run(one, fill);
        g_autoptr(PbSavedState) saved = capture(one, false);
        g_autoptr(PbSavedManifest) manifest = state_open(saved, NULL, NULL);
        assert_int_equal(manifest->memory->n_layers, turn % 3 + 2);
        guest_discard(&one);
        g_auto(guest) first = restore(saved, "sb-first000000000000000");
        one = restore(saved, "sb-second00000000000000");
        if (turn)
            continue;
        g_auto(guest) third = restore(saved, "sb-third000000000000000");
        assert_int_equal(mapped_file(one), mapped_file(third));
    }
    assert_says(one,
                FORGET_CACHES
                "cat $(yes /run/seed | head -n 140) >/run/all;"
                "for n in $(cat turns); do cmp /run/all /dev/shm/$n && echo $n; done;" ASK_KEEPER,
                "0\n1\n2\n3\nkept");
}

static void a_stopped_disk_boots_and_a_booted_guest_is_captured(void **state)
{
    g_auto(guest) one = new_guest();

    run(one, "echo raw >file; sync");
    g_clear_pointer(&one.vm, vm_stop);
    g_autoptr(PbSavedState) stopped = capture(one, false);
    assert_null(stopped->machine);
    guest_discard(&one);
    one = restore(stopped, "sb-source00000000000000");
    run(one, START_KEEPER "echo booted >>file");
    pb_free(next_generation(&one));
    assert_says(one, "echo resumed >>file; sync;" ASK_KEEPER, "kept");

    g_clear_pointer(&one.vm, vm_stop);
    g_autoptr(PbSavedState) layered = capture(one, false);
    PbSavedStart from = PB_INIT(SavedStart);
    g_auto(guest) reader = new_guest();
    from.state = layered;
    assert_ok(snapshot_restore_drive(&from, reader.disk, 1, err) &&
              vm_attach_drive(reader.vm, reader.disk, 1, err));
    run(reader, "until test -e /dev/sda; do sleep 0.1; done;" MOUNT_SDA "echo unsynced >/mnt/more");
    pb_free(next_generation(&reader));
    assert_says(reader, FORGET_CACHES "cat /mnt/upper/workspace/file /mnt/more",
                "raw\nbooted\nresumed\nunsynced");

    /* What is kept for an operator is one plain file system. */
    g_autofree char *kept = NULL;
    g_autofree char *text = NULL;
    g_autofree char *log = NULL;
    assert_ok(kept = disk_set_aside(one.disk, "fenced", err));
    g_autofree char *command =
        g_strdup_printf("sh -c '/sbin/e2fsck -pE journal_only $0 >&2; /sbin/debugfs -R \"cat "
                        "upper/workspace/file\" $0' " STATE_DIR "/%s",
                        kept);
    assert_ok(g_spawn_command_line_sync(command, &text, &log, NULL, err));
    assert_string_equal(text, "raw\nbooted\nresumed\n");
}

/* Both ways, for as long as the fiber runs. */
static void flood(void *arg)
{
    static uint8_t block[32768];
    g_autoptr(stream) exec = channel_open(vm_channel(arg), METHOD_EXEC, NULL);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);

    request.cmd = "cat >/dev/null <&0 & exec cat /dev/zero";
    input.input_case = PB_RUN_INPUT_START;
    input.start = &request;
    for (void *event; stream_send_pb(exec, &input, NULL) &&
                      (event = stream_expect(exec, PB_TYPE(RunEvent), NULL));) {
        pb_free(event);
        input.input_case = PB_RUN_INPUT_STDIN;
        input.stdin = (ProtobufCBinaryData){ sizeof block, block };
    }
}

static void a_guest_that_was_captured_amid_traffic_answers(void **state)
{
    g_auto(guest) source = new_guest();
    g_autoptr(fiber) first = fiber_spawn(flood, source.vm);
    g_autoptr(fiber) second = fiber_spawn(flood, source.vm);

    for (int round = 0; round < 3; round++) {
        fiber_sleep(100, NULL);
        g_autoptr(PbSavedState) saved = capture(source, false);
        g_auto(guest) copy = restore(saved, "sb-copy0000000000000000");

        assert_says(copy, "echo here", "here");
    }
    assert_says(source, "grep -lx cat /proc/[0-9]*/comm | wc -l", "4");
}

/* Last, since one such guest waits from now on. */
static void a_guest_that_waited_takes_any_state_of_its_kind(void **state)
{
    g_auto(guest) one = new_guest();
    bool had_waited = false;

    pools_start(&(struct pool_config){ .most = 1 });
    run(one, START_KEEPER "echo 0 >turns");
    for (int turn = 1; !had_waited; turn++) {
        g_autofree char *count = g_strdup_printf(
            FORGET_CACHES "test $(tail -n1 turns) = %d && echo %d >>turns", turn - 1, turn);

        assert_in_range(turn, 1, 20);
        fiber_sleep(turn > 1 ? 1000 : 0, NULL);
        pb_free(next_generation(&one));
        g_autofree char *blank = drives_file(one.disk->id, PART_LINK "blank");
        had_waited = g_file_test(blank, G_FILE_TEST_EXISTS);
        run(one, count);
    }
    pools_start(&(struct pool_config){ 0 });
    pb_free(next_generation(&one));
    assert_says(one, FORGET_CACHES "head -n3 turns;" ASK_KEEPER, "0\n1\n2\nkept");
}

static void damage(const PbPart *part)
{
    g_autofree char *path = vault_fetch(part, NULL, NULL);
    scoped_fd int file = open(path, O_WRONLY | O_CLOEXEC);

    assert_int_equal(pwrite(file, "damage", 6, 100), 6);
}

static PbSavedState *keep(PbSavedManifest *manifest)
{
    PbSavedState *saved;

    assert_ok(saved = state_keep(manifest, NULL, err));
    return saved;
}

static void what_cannot_load_is_refused_with_the_reason(void **state)
{
    g_auto(guest) source = new_guest();
    g_autoptr(PbSavedState) saved = capture(source, false);
    g_autoptr(PbSavedManifest) manifest = state_open(saved, NULL, NULL);
    PbSavedMemory *memory = manifest->memory;
    GError *error = NULL;
    guest none = { 0 };

    memory->machine->qemu[0]++;
    g_autoptr(PbSavedState) other_qemu = keep(manifest);
    memory->machine->qemu[0]--;
    assert_false(try_restore(other_qemu, "sb-copy", false, &none, &error));
    assert_non_null(strstr(error->message, "needs QEMU"));
    assert_error(&error, CODE_FAILED_PRECONDITION, "--disk-only");

    PbPart *devices = memory->devices;
    memory->devices = manifest->drives[0]->layers[0];
    g_autoptr(PbSavedState) other_devices = keep(manifest);
    memory->devices = devices;
    assert_false(try_restore(other_devices, "sb-copy", false, &none, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "cannot load the saved memory");

    damage(memory->layers[1]);
    assert_false(try_restore(saved, "sb-copy", false, &none, &error));
    assert_error(&error, CODE_DATA_LOSS, "");
    assert_null(none.disk);
}

static void a_guest_that_will_not_reseed_is_not_restored(void **state)
{
    g_auto(guest) source = new_guest();
    GError *error = NULL;
    guest none = { 0 };

    run(source, "ln -sf null /dev/urandom");
    g_autoptr(PbSavedState) saved = capture(source, false);
    assert_false(try_restore(saved, "sb-copy", false, &none, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "reseed");
}

static void leave_free(uint64_t bytes)
{
    struct statvfs space;

    assert_int_equal(statvfs(STATE_DIR, &space), 0);
    g_autofree char *size = g_strdup_printf(
        "size=%ju", (uintmax_t)((space.f_blocks - space.f_bfree) * space.f_frsize + bytes));
    assert_int_equal(mount(NULL, STATE_DIR, NULL, MS_REMOUNT, size), 0);
}

/* With a little more room each time, the disk fills at each step in turn. */
static void a_full_disk_leaves_the_source_running_and_loses_no_change(void **state)
{
    g_auto(guest) source = new_guest();
    g_autoptr(PbSavedState) saved = NULL;
    unsigned failures = 0;

    run(source, START_KEEPER "echo first >first");
    pb_free(capture(source, false));
    run(source, "seq 400000 >second; sync");
    for (uint64_t room = 0; !saved; room += MAX(room / 4, MIB / 16)) {
        GError *error = NULL;

        leave_free(room);
        saved = try_capture(source, false, true, &error);
        leave_free(ROOM);
        if (saved)
            break;
        assert_error(&error, CODE_RESOURCE_EXHAUSTED, "No space");
        assert_says(source, ASK_KEEPER, "kept");
        failures++;
    }
    assert_true(failures > 5);
    g_auto(guest) copy = restore(saved, "sb-copy0000000000000000");
    assert_says(copy, FORGET_CACHES "seq 400000 | cmp - second && cat first", "first");
}

static void *keep_forking(void *left)
{
    do {
        pid_t child = fork();

        if (!child)
            _exit(usleep(20000));
        waitpid(child, NULL, 0);
    } while (!g_atomic_int_dec_and_test((int *)left));
    return NULL;
}

static void no_child_of_another_thread_keeps_a_tap_busy(void **state)
{
    int slot = slot_take(NULL), left = 60;
    GThread *forker = g_thread_new("forker", keep_forking, &left);
    g_autoptr(GError) error = NULL;

    while (g_atomic_int_get(&left) && tap_create(slot, &error))
        tap_remove(slot);
    g_thread_join(forker);
    tap_remove(slot);
    slot_release(slot);
    assert_no_error(error);
}

static void a_guest_that_does_not_answer_is_captured_all_the_same(void **state)
{
    g_auto(guest) source = new_guest();

    run(source, "cd /sys/fs/cgroup; mkdir still; echo 1 >still/cgroup.procs;"
                "(sleep 0.2; echo 1 >still/cgroup.freeze) >/dev/null 2>&1 &");
    for (bool answering = true; answering;) {
        g_auto(fiber_scope) limit = fiber_limit(500);

        answering = fiber_sleep(100, NULL) && guest_ping(source.vm, NULL);
    }
    g_autoptr(PbSavedState) saved = capture(source, false);
    assert_true(saved->unflushed);
}

static bool comes_to_weigh(vm *target, unsigned long long wanted, GError **err)
{
    for (unsigned long long shares = 0; shares != wanted;) {
        virTypedParameter values[16];
        int count = G_N_ELEMENTS(values);

        if (!fiber_sleep(10, err))
            return false;
        virDomainGetSchedulerParametersFlags(target->domain, values, &count,
                                             VIR_DOMAIN_AFFECT_LIVE);
        virTypedParamsGetULLong(values, count, VIR_DOMAIN_SCHEDULER_CPU_SHARES, &shares);
    }
    return true;
}

static bool gets_full_weight(vm *target, GError **err)
{
    return comes_to_weigh(target, CPU_WEIGHT, err);
}

static void a_light_guest_has_full_weight_only_while_it_is_asked(void **state)
{
    g_auto(guest) asked = new_guest();
    g_auto(fiber_scope) limit = fiber_limit(GUEST_PATIENCE_MS);

    vm_weigh(asked.vm, 16);
    assert_ok(comes_to_weigh(asked.vm, 16, err));
    assert_true(vm_answers(asked.vm, gets_full_weight, GUEST_PATIENCE_MS));
    assert_ok(comes_to_weigh(asked.vm, 16, err));
}

static int run_suite(void *unused)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_have_the_instant_and_nothing_else_in_common),
        cmocka_unit_test(a_capture_holds_only_what_changed_and_chains_stay_short),
        cmocka_unit_test(generations_share_their_memory_and_fold_its_layers),
        cmocka_unit_test(a_stopped_disk_boots_and_a_booted_guest_is_captured),
        cmocka_unit_test(a_guest_that_was_captured_amid_traffic_answers),
        cmocka_unit_test(what_cannot_load_is_refused_with_the_reason),
        cmocka_unit_test(a_guest_that_will_not_reseed_is_not_restored),
        cmocka_unit_test(a_full_disk_leaves_the_source_running_and_loses_no_change),
        cmocka_unit_test(no_child_of_another_thread_keeps_a_tap_busy),
        cmocka_unit_test(a_guest_that_does_not_answer_is_captured_all_the_same),
        cmocka_unit_test(a_light_guest_has_full_weight_only_while_it_is_asked),
        cmocka_unit_test(a_guest_that_waited_takes_any_state_of_its_kind),
    };

    if (g_getenv("ONLY"))
        cmocka_set_test_filter(g_getenv("ONLY"));
    return cmocka_run_group_tests(tests, open_node, NULL);
}

int main(void)
{
    real_main(run_suite);
}
