#include "api/workspace/workspace.h"

#include <errno.h>
#include <sys/file.h>

#include "api/workspace/sync.h"
#include "common/tree/stamp.h"

#define LOCK_POLL_MS 20

struct workspace {
    PbSandbox *sandbox;
    char *asked; /* the folder, or NULL */
    bool created;
    char *file; /* NULL if nothing is remembered */
    uint64_t file_stamp;
    workspace_index *index;
};

sync_report *sync_report_new(void)
{
    sync_report *self = g_new0(sync_report, 1);

    self->left = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->notes = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void sync_report_free(sync_report *self)
{
    g_hash_table_unref(self->left);
    g_ptr_array_unref(self->notes);
    g_free(self);
}

void sync_note(struct sync *self, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_ptr_array_add(self->report->notes, g_strdup_vprintf(format, args));
    va_end(args);
}

unsigned sync_next_pass(void)
{
    static unsigned pass;

    return ++pass;
}

/*
 * ID.index is the index, and ID.lock its lock. NAME.name says that it is worth asking for the id.
 * HASH.last is a link to the id of the sandbox that a folder was last synced with.
 */
static char *state_file(const char *sandbox, const char *suffix)
{
    g_autofree char *escaped = g_uri_escape_string(sandbox, NULL, FALSE);

    return g_strconcat(g_get_user_state_dir(), "/paddock/workspaces/", escaped, suffix, NULL);
}

static bool has_state(const char *sandbox, const char *suffix)
{
    g_autofree char *file = state_file(sandbox, suffix);

    return access(file, F_OK) == 0;
}

bool workspace_may_exist(const char *sandbox)
{
    return has_state(sandbox, g_str_has_prefix(sandbox, "sb-") ? ".index" : ".name");
}

bool workspace_exists(const PbSandbox *sandbox)
{
    return has_state(sandbox->id, ".index");
}

static char *last_file(const char *folder)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);

    return state_file(hash, ".last");
}

char *workspace_last_sandbox(const char *folder)
{
    g_autofree char *file = last_file(folder);

    return link_target(AT_FDCWD, file);
}

static void remember_last(const char *folder, const char *sandbox_id)
{
    g_autofree char *file = last_file(folder);
    g_autofree char *last = link_target(AT_FDCWD, file);

    if (g_strcmp0(last, sandbox_id) == 0)
        return;
    unlink(file);
    (void)!symlink(sandbox_id, file);
}

void workspace_forget(const char *sandbox_id)
{
    g_autofree char *index = state_file(sandbox_id, ".index");
    g_autofree char *lock = state_file(sandbox_id, ".lock");

    unlink(index);
    unlink(lock);
}

static bool holds(const char *folder, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *outer = g_build_filename(folder, "/", NULL);
    g_autofree char *inner = g_build_filename(real ?: path, "/", NULL);

    return g_str_has_prefix(inner, outer);
}

char *workspace_folder(const char *path, GError **err)
{
    g_autofree char *folder = realpath(path, NULL);
    const char *const own[] = { g_get_user_config_dir(), g_get_user_state_dir(),
                                g_getenv("PADDOCK_HOME") };

    if (!folder || !g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        errno = folder ? ENOTDIR : errno;
        fail_file(err, "use the workspace", path);
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        if (own[i] && holds(folder, own[i])) {
            fail(err, CODE_INVALID_ARGUMENT,
                 "the workspace %s holds %s, where your keys and records are kept; choose a "
                 "project's folder, or move those with XDG_CONFIG_HOME, XDG_STATE_HOME and "
                 "PADDOCK_HOME",
                 folder, own[i]);
            return NULL;
        }
    }
    return g_steal_pointer(&folder);
}

workspace *workspace_open(const PbSandbox *sandbox, const char *folder, bool created)
{
    workspace *self = g_new0(workspace, 1);

    self->sandbox = pb_copy(sandbox);
    self->asked = g_strdup(folder);
    self->created = created;
    if (sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL)
        self->file = state_file(sandbox->id, ".index");
    return self;
}

void workspace_free(workspace *self)
{
    g_clear_pointer(&self->index, index_free);
    pb_free(self->sandbox);
    g_free(self->asked);
    g_free(self->file);
    g_free(self);
}

static int create_state(const char *sandbox, const char *suffix, GError **err)
{
    g_autofree char *file = state_file(sandbox, suffix);
    g_autofree char *folder = g_path_get_dirname(file);
    int fd = g_mkdir_with_parents(folder, 0700) < 0
                 ? -1
                 : open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        fail_file(err, "make", file);
    return fd;
}

/* Commands may run side by side in one sandbox, but their syncs take turns. */
static int lock(const workspace *self, GError **err)
{
    scoped_fd int fd = create_state(self->sandbox->id, ".lock", err);

    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK ? !fail_file(err, "lock", self->file)
                                 : !fiber_sleep(LOCK_POLL_MS, err))
            return -1;
    }
    return g_steal_fd(&fd);
}

static uint64_t file_stamp(const workspace *self)
{
    struct stat status;

    return self->file && stat(self->file, &status) == 0 ? stamp_of(&status) : 0;
}

static bool start_index(workspace *self, GError **err)
{
    if (!self->asked)
        return fail(
            err, CODE_FAILED_PRECONDITION,
            "the sandbox has no workspace on this machine; name its folder with --workspace");
    g_clear_pointer(&self->index, index_free);
    self->index = index_new(self->asked, self->created);
    if (!self->file)
        return true;
    scoped_fd int name =
        *self->sandbox->name ? create_state(self->sandbox->name, ".name", err) : -1;
    return (name >= 0 || !*self->sandbox->name) && index_save(self->index, self->file, err);
}

static bool load_index(workspace *self, GError **err)
{
    uint64_t stamp = file_stamp(self);

    if (stamp && stamp != self->file_stamp) {
        g_clear_pointer(&self->index, index_free);
        if (!(self->index = index_load(self->file, err)))
            return false;
    }
    if (self->index && (!self->asked || g_str_equal(self->asked, self->index->folder)))
        return true;
    /* A folder that is gone may have been renamed. Starting afresh removes nothing. */
    if (self->index && g_file_test(self->index->folder, G_FILE_TEST_EXISTS))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the sandbox's workspace is %s, not %s; leave out --workspace, or use another "
                    "sandbox",
                    self->index->folder, self->asked);
    return start_index(self, err);
}

static void name_left(const struct entry *folder, const char *path, GHashTable *left)
{
    g_autoptr(GList) entries = g_hash_table_get_values(folder->children);

    for (const GList *link = entries; link; link = link->next) {
        const struct entry *entry = link->data;

        if (!entry->children && entry->standing != PB_STANDING_LEFT)
            continue;
        char *inner = g_strconcat(path, entry->name,
                                  entry->content.type == PB_FILE_TYPE_FOLDER ? "/" : "", NULL);
        if (entry->children) {
            name_left(entry, inner, left);
            g_free(inner);
        } else {
            g_hash_table_add(left, inner);
        }
    }
}

static bool fetch(struct sync *sync, bool rescan, GError **err)
{
    if (rescan)
        *sync->index->cursor = '\0';
    return sync_fetch(sync, err);
}

static bool exchange(struct sync *sync, enum sync_flags flags, GError **err)
{
    if (!fetch(sync, flags & SYNC_RESCAN, err) ||
        ((flags & SYNC_PUSH) && !sync_push(sync, false, err)))
        return false;
    /* A process changed a file between the two steps, so there is a conflict to fetch. */
    if (sync->refused && !(fetch(sync, true, err) && sync_push(sync, true, err)))
        return false;
    if (flags & SYNC_NAME_LEFT)
        name_left(sync->index->top, "", sync->report->left);
    return true;
}

bool workspace_sync(workspace *self, const struct peer *peer, enum sync_flags flags,
                    sync_report *report, GError **err)
{
    scoped_fd int held = self->file ? lock(self, err) : -1;

    if ((self->file && held < 0) || !load_index(self, err))
        return false;
    const char *folder = self->index->folder;
    scoped_fd int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0) {
        fail_file(err, "open the workspace", folder);
        return fail_within(err, "put it back, or name its new place with --workspace: ");
    }
    if (self->file)
        remember_last(folder, self->sandbox->id);
    g_autoptr(ignore) rules = ignore_new(folder, root);
    uint64_t disk = self->sandbox->settings ? self->sandbox->settings->disk_mib : 0;
    struct sync sync = { peer, self->index, root, rules, report, disk << 20 };
    bool ok = exchange(&sync, flags, err);

    /* All has been fetched, so a sandbox whose disk is too full for this has not failed. */
    if (ok && self->file)
        sync_mark(&sync, NULL);
    if (self->file && sync.landed > FLUSHED_SINGLY)
        syncfs(root);
    ok = (!self->file || index_save(self->index, self->file, ok ? err : NULL)) && ok;
    self->file_stamp = file_stamp(self);
    return ok;
}
