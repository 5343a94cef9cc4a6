#include "tests/unit/workspace/world.h"

#include <sys/socket.h>

#include "common/base/random.h"
#include "common/tree/path.h"
#include "images/guest/base/handlers.h"
#include "images/guest/hardening/harden.h"
#include "images/guest/profile/profile.h"

struct world world;
struct profile profile;

static channel *ends[2];
static PbSettings settings = PB_INIT(Settings);

account *admitted_user(const char *user, GError **err)
{
    return account_find("root", err);
}

bool serve_honestly(const struct method *method, stream *call, GError **err)
{
    return method->id == METHOD_SCAN_FOLDERS     ? serve_scan_folders(call, err)
           : method->id == METHOD_DOWNLOAD_FILES ? serve_download_files(call, err)
                                                 : serve_upload_files(call, err);
}

static bool serve(const struct method *method, stream *call, GError **err)
{
    world.calls++;
    return (world.liar ?: serve_honestly)(method, call, err);
}

static stream *open_call(void *arg, enum method_id method, GError **err)
{
    return channel_open(ends[0], method, err);
}

const char *sh(const char *format, ...)
{
    static char *output;
    va_list args;
    int status;

    va_start(args, format);
    g_autofree char *script = g_strdup_vprintf(format, args);
    va_end(args);
    char *argv[] = { "/bin/bash", "-euc", script, NULL };
    g_clear_pointer(&output, g_free);
    assert_true(
        g_spawn_sync(world.scratch, argv, NULL, 0, NULL, NULL, &output, NULL, &status, NULL));
    if (status)
        print_error("failed: %s\n%s", script, output);
    assert_int_equal(status, 0);
    return output;
}

int world_begin(void **state)
{
    /* GLib reads where the user's folders are only once, so each test has the same ones. */
    static char *scratch;
    int line[2];

    scratch = scratch ?: g_dir_make_tmp("paddock-test-XXXXXX", NULL);
    g_mkdir_with_parents(scratch, 0700);
    umask(022);
    g_setenv("HOME", scratch, TRUE);
    g_setenv("GIT_CONFIG_NOSYSTEM", "1", TRUE);
    g_unsetenv("XDG_CONFIG_HOME");
    g_unsetenv("XDG_STATE_HOME");
    settings.disk_mib = 64;
    world = (struct world){
        scratch, g_build_filename(scratch, "here", NULL), PB_INIT(Sandbox), { open_call }
    };
    world.sandbox.id = random_id("sb-", 10);
    world.sandbox.settings = &settings;
    /* Another path to the same folder, so that the guest's side starts afresh too. */
    profile.workdir = g_build_filename(scratch, world.sandbox.id, NULL);
    sh("mkdir here there outside; ln -s there %s", world.sandbox.id);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line), 0);
    ends[0] = channel_to_guest(line[0], false, NULL, NULL);
    ends[1] = channel_to_node(line[1], serve, NULL);
    return 0;
}

int world_end(void **state)
{
    channel_free(ends[0]);
    channel_free(ends[1]);
    fiber_sleep(5, NULL);
    sh("rm -r \"$PWD\"");
    g_clear_pointer(&world.report, sync_report_free);
    g_free(world.here);
    g_free(world.sandbox.id);
    g_free(profile.workdir);
    return 0;
}

bool try_sync(enum sync_flags flags, GError **err)
{
    g_autoptr(workspace) space = workspace_open(&world.sandbox, world.here, true);

    g_clear_pointer(&world.report, sync_report_free);
    world.report = sync_report_new();
    world.calls = 0;
    return workspace_sync(space, &world.peer, flags, world.report, err);
}

void sync_both_ways(void)
{
    g_autoptr(GError) error = NULL;

    try_sync(SYNC_PUSH, &error);
    assert_no_error(error);
}

static const char *sorted_lines(char **texts, size_t count)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    if (count)
        qsort(texts, count, sizeof *texts, compare_names);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(lines, "%s\n", texts[i]);
    return g_intern_string(lines->str);
}

const char *notes(void)
{
    return sorted_lines((char **)world.report->notes->pdata, world.report->notes->len);
}

const char *left(void)
{
    unsigned count;
    g_autofree char **paths = (char **)g_hash_table_get_keys_as_array(world.report->left, &count);

    return sorted_lines(paths, count);
}
