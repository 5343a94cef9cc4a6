#include "api/workspace/index.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/base/random.h"

#define INDEX_VERSION 1

static void entry_free(void *arg)
{
    struct entry *entry = arg;

    g_clear_pointer(&entry->children, g_hash_table_unref);
    g_free(entry);
}

static struct entry *entry_new(struct entry *parent, ProtobufCBinaryData name, PbFileType type,
                               PbStanding standing)
{
    struct entry *entry = g_malloc0(sizeof *entry + name.len + 1);

    memcpy(entry->name, name.data, name.len);
    entry->content.type = type;
    entry->standing = standing;
    if (type == PB_FILE_TYPE_FOLDER && standing != PB_STANDING_LEFT)
        entry->children = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
    if (parent)
        g_hash_table_replace(parent->children, entry->name, entry);
    return entry;
}

void index_start_mark(workspace_index *self)
{
    self->mark = (PbSyncMark)PB_INIT(SyncMark);
    random_bytes(&self->mark.owner, sizeof self->mark.owner);
    self->changed = true;
}

workspace_index *index_new(const char *folder, bool fresh)
{
    workspace_index *self = g_new0(workspace_index, 1);

    self->folder = g_strdup(folder);
    self->cursor = g_strdup("");
    self->fresh = fresh;
    self->top = entry_new(NULL, bytes_of(""), PB_FILE_TYPE_FOLDER, PB_STANDING_SHARED);
    index_start_mark(self);
    return self;
}

void index_free(workspace_index *self)
{
    entry_free(self->top);
    g_free(self->folder);
    g_free(self->cursor);
    g_free(self);
}

struct entry *index_find(const workspace_index *self, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    struct entry *entry = self->top;

    for (char **name = names; *name && entry; name++)
        entry = entry->children ? g_hash_table_lookup(entry->children, *name) : NULL;
    return entry;
}

static struct entry *parent_to_change(workspace_index *self, const char *path)
{
    g_autofree char *folder = tree_parent(path);
    struct entry *parent = index_find(self, folder);

    self->changed = true;
    return parent && parent->children ? parent : NULL;
}

struct entry *index_put(workspace_index *self, const char *path, PbFileType type,
                        PbStanding standing)
{
    struct entry *parent = parent_to_change(self, path);

    return parent ? entry_new(parent, bytes_of(tree_name(path)), type, standing) : NULL;
}

void index_drop(workspace_index *self, const char *path)
{
    struct entry *parent = parent_to_change(self, path);

    if (parent)
        g_hash_table_remove(parent->children, tree_name(path));
}

/* One that was cut at a NUL would name another file. */
static bool is_whole_name(ProtobufCBinaryData name)
{
    return name.len && !memchr(name.data, '\0', name.len);
}

static workspace_index *from_record(const PbWorkspaceRecord *record)
{
    g_autofree char *folder = g_strndup((const char *)record->folder.data, record->folder.len);
    g_autoptr(workspace_index) self =
        is_whole_name(record->folder) ? index_new(folder, record->fresh) : NULL;
    struct entry *chain[TREE_DEPTH_MAX + 1] = { self ? self->top : NULL };

    for (size_t i = 0; self && i < record->n_entries; i++) {
        const PbWorkspaceEntry *stored = record->entries[i];
        struct entry *parent = stored->depth < TREE_DEPTH_MAX ? chain[stored->depth] : NULL;

        if (!parent || !parent->children || !is_whole_name(stored->name) ||
            stored->depth > (i ? record->entries[i - 1]->depth + 1 : 0) ||
            stored->digest.len != DIGEST_SIZE)
            return NULL;
        struct entry *entry = entry_new(parent, stored->name, stored->type, stored->standing);
        entry->content.mode = stored->mode;
        memcpy(entry->content.digest, stored->digest.data, DIGEST_SIZE);
        entry->local = stored->local_stamp;
        entry->remote = stored->remote_stamp;
        chain[stored->depth + 1] = entry;
    }
    if (self) {
        g_free(self->cursor);
        self->cursor = g_strdup(record->cursor);
        self->mark.owner = record->mark ? record->mark->owner : self->mark.owner;
        self->mark.count = record->mark ? record->mark->count : 0;
        self->rewound = record->rewound;
        self->changed = false;
    }
    return g_steal_pointer(&self);
}

workspace_index *index_load(const char *file, GError **err)
{
    scoped_fd int fd = open(file, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        fail_file(err, "read", file);
        return NULL;
    }
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, FALSE, NULL);
    g_autoptr(GBytes) bytes = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    g_autoptr(PbWorkspaceRecord) record =
        bytes ? pb_unpack(PB_TYPE(WorkspaceRecord), bytes, NULL) : NULL;
    workspace_index *self = record && record->version == INDEX_VERSION ? from_record(record) : NULL;
    if (!self)
        fail(err, CODE_FAILED_PRECONDITION,
             "%s is damaged, or was written by a newer paddock; upgrade, or remove it and give "
             "--workspace again",
             file);
    return self;
}

/* Packed messages in a row are one message, so the entries need never be in memory twice. */
static void pack_onto(GByteArray *out, const PbWorkspaceRecord *record)
{
    unsigned at = out->len;

    g_byte_array_set_size(out, at + protobuf_c_message_get_packed_size(&record->base));
    protobuf_c_message_pack(&record->base, out->data + at);
}

static void pack_children(GByteArray *out, const struct entry *folder, unsigned depth)
{
    PbWorkspaceRecord record = PB_INIT(WorkspaceRecord);
    PbWorkspaceEntry stored = PB_INIT(WorkspaceEntry);
    GHashTableIter each;
    struct entry *entry;

    record.n_entries = 1;
    record.entries = (PbWorkspaceEntry *[]){ &stored };
    stored.depth = depth;
    g_hash_table_iter_init(&each, folder->children);
    while (g_hash_table_iter_next(&each, NULL, (void **)&entry)) {
        stored.name = bytes_of(entry->name);
        stored.type = entry->content.type;
        stored.standing = entry->standing;
        stored.mode = entry->content.mode;
        stored.local_stamp = entry->local;
        stored.remote_stamp = entry->remote;
        stored.digest = (ProtobufCBinaryData){ DIGEST_SIZE, entry->content.digest };
        pack_onto(out, &record);
        if (entry->children)
            pack_children(out, entry, depth + 1);
    }
}

bool index_save(workspace_index *self, const char *file, GError **err)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    PbWorkspaceRecord record = PB_INIT(WorkspaceRecord);

    if (!self->changed)
        return true;
    record.version = INDEX_VERSION;
    record.folder = bytes_of(self->folder);
    record.cursor = self->cursor;
    record.fresh = self->fresh;
    record.mark = &self->mark;
    record.rewound = self->rewound;
    pack_onto(out, &record);
    pack_children(out, self->top, 0);
    self->changed = !file_replace(file, out->data, out->len, 0600, err);
    return !self->changed;
}
