#include "images/guest/files/followed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "common/base/fd.h"
#include "common/base/random.h"
#include "images/guest/files/notify.h"

#define EVENTS                                                                                     \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF |     \
     IN_DELETE_SELF | IN_ONESHOT)
/* How many unchanged entries a scan looks at, on average. */
#define AUDIT_ENTRIES 128

struct folder {
    char *path;
    dev_t device;
    ino_t inode;
    int watch; /* 0 if it has none */
    uint64_t changed;
    size_t entries;
    bool has_links;
    GList turn;
};

struct followed {
    char *epoch;
    uint64_t count;
    int notify;
    int mounts;
    GHashTable *by_path;
    GHashTable *by_watch;
    GQueue turns;
    size_t credit;
};

static void folder_free(void *arg)
{
    struct folder *folder = arg;

    g_free(folder->path);
    g_free(folder);
}

followed *followed_new(GError **err)
{
    int notify = notify_open(err);

    if (notify < 0)
        return NULL;
    followed *self = g_new0(followed, 1);
    self->epoch = random_id("", 8);
    self->notify = notify;
    self->mounts = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC);
    self->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, folder_free);
    self->by_watch = g_hash_table_new(NULL, NULL);
    return self;
}

void followed_free(followed *self)
{
    fd_close(&self->notify);
    fd_close(&self->mounts);
    g_hash_table_unref(self->by_path);
    g_hash_table_unref(self->by_watch);
    g_free(self->epoch);
    g_free(self);
}

static void disarm(followed *self, struct folder *folder)
{
    g_hash_table_remove(self->by_watch, GINT_TO_POINTER(folder->watch));
    folder->watch = 0;
}

static void disarm_all(followed *self)
{
    for (GList *link = self->turns.head; link; link = link->next)
        disarm(self, link->data);
}

static void on_event(const struct inotify_event *event, void *arg)
{
    followed *self = arg;
    struct folder *folder = g_hash_table_lookup(self->by_watch, GINT_TO_POINTER(event->wd));

    if (event->mask & IN_Q_OVERFLOW)
        disarm_all(self);
    else if (folder)
        disarm(self, folder);
}

static void add_audit(followed *self, GHashTable *paths)
{
    unsigned left = self->turns.length;

    for (self->credit += AUDIT_ENTRIES; left > 0; left--) {
        struct folder *folder = g_queue_peek_head(&self->turns);

        if (folder->entries >= self->credit)
            return;
        self->credit -= folder->entries + 1;
        g_hash_table_add(paths, g_strdup(folder->path));
        g_queue_push_tail_link(&self->turns, g_queue_pop_head_link(&self->turns));
    }
    self->credit = 0;
}

void followed_changes(followed *self, const char *cursor, bool audit, GHashTable *paths)
{
    uint64_t seen = g_str_has_prefix(cursor, self->epoch)
                        ? g_ascii_strtoull(cursor + strlen(self->epoch), NULL, 10)
                        : 0;

    /* It is from a time that this guest has been rolled back from. */
    if (seen > self->count)
        seen = 0;
    while (notify_read(self->notify, on_event, self))
        continue;
    /* A mount hides or shows files with no event. */
    if (poll(&(struct pollfd){ self->mounts, POLLPRI }, 1, 0) > 0)
        disarm_all(self);
    for (GList *link = self->turns.head; link; link = link->next) {
        const struct folder *folder = link->data;

        if (!folder->watch || folder->changed > seen || (audit && folder->has_links))
            g_hash_table_add(paths, g_strdup(folder->path));
    }
    if (audit)
        add_audit(self, paths);
}

char *followed_cursor(const followed *self)
{
    return g_strdup_printf("%s%" PRIu64, self->epoch, self->count);
}

void followed_arm(followed *self, const char *path, int fd)
{
    struct folder *folder = g_hash_table_lookup(self->by_path, path);
    struct stat status = { 0 };

    fstat(fd, &status);
    if (folder && folder->watch && followed_has(self, path, &status))
        return;
    if (!folder) {
        folder = g_new0(struct folder, 1);
        folder->path = g_strdup(path);
        folder->turn.data = folder;
        g_hash_table_insert(self->by_path, folder->path, folder);
        g_queue_push_tail_link(&self->turns, &folder->turn);
    }
    disarm(self, folder);
    folder->device = status.st_dev;
    folder->inode = status.st_ino;
    /* The clock, unlike our memory, does not go back with a snapshot. */
    folder->changed = self->count = MAX(self->count + 1, (uint64_t)g_get_real_time());
    int watch = notify_add(self->notify, fd, EVENTS);
    if (watch < 0)
        return;
    /* A folder that was moved brings its watch along. */
    struct folder *former = g_hash_table_lookup(self->by_watch, GINT_TO_POINTER(watch));
    if (former)
        disarm(self, former);
    folder->watch = watch;
    g_hash_table_insert(self->by_watch, GINT_TO_POINTER(watch), folder);
}

bool followed_listed(followed *self, const char *path, size_t entries, bool has_links)
{
    struct folder *folder = g_hash_table_lookup(self->by_path, path);
    bool is_new = has_links && !folder->has_links;

    folder->entries = entries;
    folder->has_links = has_links;
    return is_new;
}

void followed_drop(followed *self, const char *path)
{
    struct folder *folder = g_hash_table_lookup(self->by_path, path);

    if (!folder)
        return;
    disarm(self, folder);
    g_queue_unlink(&self->turns, &folder->turn);
    g_hash_table_remove(self->by_path, path);
}

bool followed_has(const followed *self, const char *path, const struct stat *status)
{
    const struct folder *folder = g_hash_table_lookup(self->by_path, path);

    return folder && folder->device == status->st_dev && folder->inode == status->st_ino;
}
