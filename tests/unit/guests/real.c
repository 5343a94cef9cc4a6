#include "tests/unit/guests/real.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/defaults.h"
#include "nodeagent/guests/setup.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"

#define COMMAND_MS 60000

void real_main(int (*suite)(void *unused))
{
    g_autoptr(GError) error = NULL;
    char state[] = "/var/tmp/paddock-guests-XXXXXX";
    const char *images = g_getenv("PADDOCK_IMAGES") ?: DEFAULT_IMAGES;

    if (!mkdtemp(state) || !setup_host(state, images, &error)) {
        print_error("%s\n", error ? error->message : "no temporary folder");
        _exit(EXIT_FAILURE);
    }
    int failures = fiber_main(suite, NULL);

    /* A test that fails leaves its guests. */
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (slot_is_held(slot))
            slot_release(slot);
    slots_kill_strays();
    setup_undo();
    remove_matching("%s", state);
    /* libvirt's threads are still running, and it frees nothing. */
    (void)fflush(NULL);
    _exit(failures);
}

static void no_disks(disk *found, const PbDiskRecord *record, void *arg)
{
    assert_null(found);
}

const struct template *real_open(void)
{
    g_autoptr(GHashTable) vms = NULL;

    assert_ok(catalog_open(g_getenv("PADDOCK_GUEST_ARCHIVE"), err) && (vms = vms_recover(err)) &&
              disks_recover(no_disks, NULL, err));
    g_autoptr(GHashTable) names = catalog_names();
    return catalog_find(g_hash_table_lookup(names, "base"), NULL);
}

char *real_run(vm *target, const char *command)
{
    g_auto(fiber_scope) limit = fiber_limit(COMMAND_MS);
    g_autoptr(stream) exec = channel_open(vm_channel(target), METHOD_EXEC, NULL);
    GString *output = g_string_new(NULL);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);

    request.cmd = (char *)command;
    request.user = "root";
    input.input_case = PB_RUN_INPUT_START;
    input.start = &request;
    assert_non_null(exec);
    assert_ok(stream_send_pb(exec, &input, err));
    stream_end(exec, NULL);
    for (;;) {
        g_autoptr(PbRunEvent) event = NULL;

        assert_ok(event = stream_expect(exec, PB_TYPE(RunEvent), err));
        if (event->event_case == PB_RUN_EVENT_OUTPUT)
            g_string_append_len(output, (char *)event->output->data.data,
                                (gssize)event->output->data.len);
        if (event->event_case != PB_RUN_EVENT_ENDED)
            continue;
        if (event->ended->exit_code)
            print_error("%s: %s\n", command, output->str);
        assert_int_equal(event->ended->exit_code, 0);
        return g_strchomp(g_string_free(output, FALSE));
    }
}
