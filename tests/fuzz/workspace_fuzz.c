/*
 * Files from a sandbox: the items of a tree, and the replies to a sync. Nothing may land outside
 * the folder that they are for. Also a sync's own state, and ignore files.
 */

#include <errno.h>
#include <spawn.h>

#include "api/workspace/index.h"
#include "api/workspace/patterns.h"
#include "api/workspace/workspace.h"
#include "common/base/text.h"
#include "common/tree/git_name.h"
#include "common/tree/stamp.h"
#include "common/tree/writer.h"
#include "tests/fuzz/fuzz.h"

#define JAIL "jail"
#define TOP "top"
#define OUTSIDE "outside"
#define LONG_AGO 1000000000

/* The user's files in the top, which no sandbox can know the text of. */
static const char *const own_files[] = { "mine", ".paddockignore" };

static struct {
    int root, real_root, real_folder;
    char *secret;
    uint64_t stamps[2];
} jail;

/* A sync asks git for its rules. The jail has none, and finding that out would take most time. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return ENOENT;
}

static uint64_t stamp_at(const char *path)
{
    struct stat status;

    return fstatat(jail.root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 ? stamp_of(&status) : 0;
}

static void put_secret(const char *folder, const char *name)
{
    g_autoptr(GBytes) text = g_bytes_new_static(jail.secret, strlen(jail.secret));
    g_autofree char *path = g_strconcat(JAIL "/", folder, "/", name, NULL);

    g_free(scratch_file(path, text));
}

static void build_jail(void)
{
    const struct timespec long_ago[] = { { LONG_AGO }, { LONG_AGO } };
    g_autofree char *root = g_build_filename(scratch_folder(), JAIL, NULL);

    jail.secret = g_uuid_string_random();
    put_secret(OUTSIDE, "kept");
    jail.root = open(root, O_RDONLY | O_CLOEXEC);
    jail.real_root = open("/", O_RDONLY | O_CLOEXEC);
    jail.real_folder = open(".", O_RDONLY | O_CLOEXEC);
    /* So that a change shows however soon it comes. */
    utimensat(jail.root, OUTSIDE, long_ago, 0);
    utimensat(jail.root, OUTSIDE "/kept", long_ago, 0);
    jail.stamps[0] = stamp_at(OUTSIDE);
    jail.stamps[1] = stamp_at(OUTSIDE "/kept");
}

/* With a root of its own, an escape harms nothing and is seen. */
static void in_jail(void (*decode)(GBytes *input), GBytes *input)
{
    if (!jail.secret)
        build_jail();
    remove_all(jail.root, TOP);
    for (size_t i = 0; i < G_N_ELEMENTS(own_files); i++)
        put_secret(TOP, own_files[i]);
    g_assert(symlinkat("/" OUTSIDE, jail.root, TOP "/out") == 0);
    /* The working folder stays where it is, for libFuzzer to write a finding there. */
    g_assert(fchdir(jail.root) == 0 && chroot(".") == 0 && fchdir(jail.real_folder) == 0);
    on_loop(decode, input);
    g_assert(fchdir(jail.real_root) == 0 && chroot(".") == 0 && fchdir(jail.real_folder) == 0);

    g_autoptr(GPtrArray) names = folder_names(jail.root);
    g_assert(names->len == 2);
    g_assert(stamp_at(OUTSIDE) == jail.stamps[0] && stamp_at(OUTSIDE "/kept") == jail.stamps[1]);
}

/* Nothing that a stranger leaves may run by itself, or as another user. */
static void check_harmless(int parent, const char *name)
{
    struct stat status;

    g_assert(!is_within_git(name) && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0);
    g_assert(!(status.st_mode & (S_ISUID | S_ISGID)));
    if (!S_ISDIR(status.st_mode))
        return;
    scoped_fd int folder = openat(parent, name, O_PATH | O_CLOEXEC);
    g_autoptr(GPtrArray) names = folder_names(folder);

    for (unsigned i = 0; i < names->len; i++)
        check_harmless(folder, names->pdata[i]);
}

static void unpack(GBytes *input, enum tree_trust trust)
{
    g_autoptr(PbTreePart) part = pb_unpack(PB_TYPE(TreePart), input, NULL);
    g_autoptr(tree_writer) writer = tree_writer_new("/" TOP, "", trust);

    if (part && tree_write(writer, part->items, part->n_items, NULL))
        tree_writer_finish(writer, NULL);
    if (trust == TREE_HOSTILE)
        check_harmless(jail.root, TOP);
}

static void unpack_hostile(GBytes *input)
{
    unpack(input, TREE_HOSTILE);
}

static void unpack_trusted(GBytes *input)
{
    unpack(input, g_bytes_get_size(input) % 2 ? TREE_TRUSTED : TREE_GUARDED);
}

static bool is_writable(stream *call)
{
    return true;
}

static bool drop_request(stream *call, GBytes *request, GError **err)
{
    return true;
}

static void drop_end(stream *call, const GError *status)
{
}

static void free_call(stream *call)
{
    g_free(call);
}

/* Each call is answered with the next piece, and once they run out with nothing. */
static stream *open_call(void *replies, enum method_id method, GError **err)
{
    static const struct stream_ops ops = { is_writable, drop_request, .end = drop_end,
                                           .close = free_call };
    stream *call = g_memdup2(&(stream){ &ops }, sizeof *call);

    if (((GPtrArray *)replies)->len)
        stream_deliver(call, g_ptr_array_steal_index(replies, 0));
    stream_deliver_end(call, NULL);
    return call;
}

static void fetch(GBytes *input)
{
    g_autoptr(GPtrArray) replies = pieces_of(input);
    const struct peer peer = { open_call, replies, "box", "" };
    PbSettings settings = PB_INIT(Settings);
    PbSandbox sandbox = PB_INIT(Sandbox);

    settings.disk_mib = 1;
    sandbox.settings = &settings;
    sandbox.kind = PB_SANDBOX_KIND_EPHEMERAL;
    g_autoptr(workspace) synced =
        workspace_open(&sandbox, "/" TOP, g_bytes_get_size(input) % 8 == 0);
    g_autoptr(sync_report) report = sync_report_new();

    while (replies->len)
        workspace_sync(synced, &peer, SYNC_NAME_LEFT, report, NULL);
    check_harmless(jail.root, TOP);
    for (size_t i = 0; i < G_N_ELEMENTS(own_files); i++) {
        g_autofree char *path = tree_join("/" TOP, own_files[i]);
        g_autofree char *text = NULL;

        g_file_get_contents(path, &text, NULL, NULL);
        g_assert_cmpstr(text, ==, jail.secret);
    }
}

static void take_download(GBytes *input)
{
    in_jail(unpack_hostile, input);
}

static void take_upload(GBytes *input)
{
    in_jail(unpack_trusted, input);
}

static void take_sync(GBytes *input)
{
    in_jail(fetch, input);
}

/* A state that opens can be saved, and opens again. */
static void read_state(GBytes *input)
{
    g_autofree char *path = scratch_file("index", input);
    g_autoptr(workspace_index) loaded = index_load(path, NULL);

    if (!loaded)
        return;
    loaded->changed = true;
    g_assert(index_save(loaded, path, NULL));
    g_autoptr(workspace_index) again = index_load(path, NULL);
    g_assert(again);
    g_assert(g_hash_table_size(again->top->children) == g_hash_table_size(loaded->top->children));
}

/* A file, and then paths. With a BOM and CRLF it must judge them in the same way. */
static void read_patterns(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autofree char *text = text_of(pieces->pdata[0]);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *joined = g_strjoinv("\r\n", lines);
    g_autofree char *saved = g_strconcat(BOM, joined, NULL);
    g_autoptr(GArray) plain = patterns_parse(text, strlen(text));
    g_autoptr(GArray) dressed = patterns_parse(saved, strlen(saved));
    bool comparable = !strchr(text, '\r') && !g_str_has_prefix(text, BOM);

    for (unsigned i = 1; i < pieces->len; i++) {
        g_autofree char *path = text_of(pieces->pdata[i]);
        g_auto(GStrv) names = g_strsplit(*path ? path : "a", "/", -1);
        size_t count = g_strv_length(names);

        g_assert(patterns_judge(plain, names, count, i % 2) ==
                     patterns_judge(dressed, names, count, i % 2) ||
                 !comparable);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'd', take_download }, { 'u', take_upload },   { 's', take_sync },
        { 'x', read_state },    { 'i', read_patterns }, { 0 },
    };

    return decode_by_letter(decoders, data, size);
}
