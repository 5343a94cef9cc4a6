#include "images/guest/files/watch.h"

#include <errno.h>

#include "common/loop/io.h"
#include "common/tree/draft.h"
#include "images/guest/base/handlers.h"
#include "images/guest/files/describe.h"
#include "images/guest/files/notify.h"
#include "images/guest/files/user.h"

static const struct {
    uint32_t mask;
    PbFileChange change;
} changes[] = {
    { IN_CREATE, PB_FILE_CHANGE_CREATED },        { IN_MODIFY, PB_FILE_CHANGE_WRITTEN },
    { IN_ATTRIB, PB_FILE_CHANGE_ATTRIBUTES },     { IN_DELETE, PB_FILE_CHANGE_REMOVED },
    { IN_MOVED_FROM, PB_FILE_CHANGE_MOVED_FROM }, { IN_MOVED_TO, PB_FILE_CHANGE_MOVED_TO },
};

#define EVENTS                                                                                     \
    (IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_EXCL_UNLINK)

struct watch {
    file_call call;
    bool recursive;
    bool detailed;
    struct details details;
    int notify;
    char *top;           /* the watched folder, or the one that holds the watched file */
    char *file;          /* NULL if a folder is watched */
    GHashTable *folders; /* their paths, by watch */
    uint32_t draft_move; /* the cookie of the last draft to be renamed */
    bool draft_is_first;
    GPtrArray *events; /* of PbFileEvent, to pass on */
    bool gone;
    GError *failure;
};

static PbFileInfo *describe(struct watch *self, PbFileChange change, const char *path)
{
    if (!self->detailed || !*path || change == PB_FILE_CHANGE_REMOVED ||
        change == PB_FILE_CHANGE_MOVED_FROM)
        return NULL;
    g_autofree char *whole = g_build_filename(self->top, path, NULL);

    return file_describe(AT_FDCWD, whole, whole, &self->details);
}

static PbFileEvent *report(struct watch *self, PbFileChange change, const char *path, bool folder)
{
    PbFileEvent *event = g_new(PbFileEvent, 1);

    *event = (PbFileEvent)PB_INIT(FileEvent);
    event->change = change;
    event->path = g_utf8_make_valid(path, -1);
    event->folder = folder;
    event->info = describe(self, change, path);
    g_ptr_array_add(self->events, event);
    return event;
}

/* What a new folder holds by the time that it is watched has had no event, hence `announce`. */
static void follow(struct watch *self, const char *path, bool announce)
{
    g_autofree char *whole = g_build_filename(self->top, path, NULL);
    scoped_fd int fd =
        open_followed(AT_FDCWD, whole, O_PATH | O_DIRECTORY | (*path ? O_NOFOLLOW : 0));
    int id = fd < 0 ? -1 : notify_add(self->notify, fd, EVENTS);

    if (id < 0 && errno == ENOSPC && !self->failure)
        fail(&self->failure, CODE_RESOURCE_EXHAUSTED,
             "%.1000s has too many folders to watch; choose one within it", self->top);
    if (id < 0 && !*path && !self->failure)
        fail_file(&self->failure, "watch", self->top);
    if (id < 0)
        return;
    g_hash_table_insert(self->folders, GINT_TO_POINTER(id), g_strdup(path));
    g_autoptr(GPtrArray) names = self->recursive ? folder_names(fd) : NULL;
    for (unsigned i = 0; names && i < names->len && !self->failure; i++) {
        g_autofree char *inner = tree_join(path, names->pdata[i]);
        struct stat status;

        if (is_draft_name(names->pdata[i]) ||
            fstatat(fd, names->pdata[i], &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (announce)
            report(self, PB_FILE_CHANGE_CREATED, inner, S_ISDIR(status.st_mode));
        if (S_ISDIR(status.st_mode))
            follow(self, inner, announce);
    }
}

static void unfollow(struct watch *self, const char *path)
{
    size_t length = strlen(path);
    GHashTableIter each;
    void *id;
    char *folder;

    g_hash_table_iter_init(&each, self->folders);
    while (g_hash_table_iter_next(&each, &id, (void **)&folder)) {
        if (strncmp(folder, path, length) == 0 && (!folder[length] || folder[length] == '/')) {
            inotify_rm_watch(self->notify, GPOINTER_TO_INT(id));
            g_hash_table_iter_remove(&each);
        }
    }
}

static void on_entry(struct watch *self, const char *folder, const struct inotify_event *event)
{
    g_autofree char *path = tree_join(folder, event->name);
    bool is_folder = event->mask & IN_ISDIR;
    /* To a watcher, one of our own writes is a write, and not a rename. */
    bool is_ours = event->cookie && event->cookie == self->draft_move;
    uint32_t mask = is_ours ? IN_MODIFY : event->mask;

    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (mask & changes[i].mask)
            report(self, changes[i].change, path, is_folder)->is_new =
                is_ours && self->draft_is_first;
    if (is_folder && self->recursive && (mask & IN_MOVED_FROM))
        unfollow(self, path);
    if (is_folder && self->recursive && (mask & (IN_CREATE | IN_MOVED_TO)))
        follow(self, path, mask & IN_CREATE);
}

static void on_event(const struct inotify_event *event, void *arg)
{
    struct watch *self = arg;
    const char *folder = g_hash_table_lookup(self->folders, GINT_TO_POINTER(event->wd));

    if (event->mask & IN_Q_OVERFLOW) {
        report(self, PB_FILE_CHANGE_GAP, "", false);
        follow(self, "", false);
    } else if (folder && !event->len) {
        self->gone |= !*folder && (event->mask & (IN_IGNORED | IN_MOVE_SELF));
        if (event->mask & IN_IGNORED)
            g_hash_table_remove(self->folders, GINT_TO_POINTER(event->wd));
    } else if (folder && is_draft_name(event->name)) {
        if (event->cookie) {
            self->draft_move = event->cookie;
            self->draft_is_first = is_first_draft_name(event->name);
        }
    } else if (folder && (!self->file || g_str_equal(event->name, self->file))) {
        on_entry(self, folder, event);
    }
}

static bool read_events(void *arg, GError **err)
{
    struct watch *self = arg;

    notify_read(self->notify, on_event, self);
    return !self->failure || fail_with(err, self->failure);
}

static bool start(void *arg, GError **err)
{
    struct watch *self = arg;
    scoped_fd int fd = open_followed(AT_FDCWD, self->call.path, O_PATH);
    g_autofree char *real = fd < 0 ? NULL : realpath(self->call.path, NULL);
    struct stat status;

    if (!real || fstat(fd, &status) < 0)
        return fail_file(err, "watch", self->call.path);
    /* A file is watched through its folder, so that the watch outlives its replacement. */
    self->top = S_ISDIR(status.st_mode) ? g_strdup(real) : g_path_get_dirname(real);
    self->file = S_ISDIR(status.st_mode) ? NULL : g_path_get_basename(real);
    self->recursive &= !self->file;
    follow(self, "", false);
    report(self, PB_FILE_CHANGE_WATCHING, "", !self->file);
    return !self->failure || fail_with(err, self->failure);
}

static bool relay(struct watch *self, io *notify, watch_fn take, void *arg, GError **err)
{
    do {
        for (unsigned i = 0; i < self->events->len; i++)
            if (!take(self->events->pdata[i], arg, err))
                return false;
        g_ptr_array_set_size(self->events, 0);
        if (self->gone)
            return fail(err, CODE_NOT_FOUND, "the watched folder %.1000s was moved or removed",
                        self->top);
    } while (io_wait(notify, UV_READABLE, err) && as_user(&self->call, read_events, self, err));
    return false;
}

bool watch_run(const PbWatchFilesRequest *request, watch_fn take, void *arg, GError **err)
{
    int fd = notify_open(err);
    g_autoptr(io) notify = fd < 0 ? NULL : io_new(fd, err);

    if (!notify)
        return false;
    g_autoptr(GHashTable) folders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(pb_free);
    struct watch self = { .recursive = request->recursive,
                          .detailed = request->details,
                          .notify = fd,
                          .folders = folders,
                          .events = events };
    bool ok = file_call_begin(&self.call, request->user, request->path, err) &&
              as_user(&self.call, start, &self, err) && relay(&self, notify, take, arg, err);

    file_call_clear(&self.call);
    details_clear(&self.details);
    g_free(self.top);
    g_free(self.file);
    g_clear_error(&self.failure);
    return ok;
}

static bool send_event(const PbFileEvent *event, void *call, GError **err)
{
    return stream_send_pb(call, event, err);
}

bool serve_watch_files(stream *call, GError **err)
{
    g_autoptr(PbWatchFilesRequest) request = stream_expect(call, PB_TYPE(WatchFilesRequest), err);

    return request && watch_run(request, send_event, call, err);
}
