#include "common/audit/pen.h"

#include "common/audit/spool.h"
#include "common/audit/walk.h"
#include "common/store/store.h"

#define PIECES_MAX 32

void pen_free(pen *self)
{
    if (!self)
        return;
    g_free((char *)self->chain.name);
    pb_free(self->opened);
    g_array_unref(self->unanchored);
    g_free(self);
}

pen *pen_resume(const char *name, PbOpenedChain *opened, GError **err)
{
    g_autoptr(pen) self = g_new(pen, 1);
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);

    *self = (pen){ { opened->cluster_id, g_strdup(name) },
                   opened,
                   .unanchored = g_array_new(FALSE, FALSE, sizeof(struct link_in_chain)) };
    struct walk walk = { &self->chain,
                         .first_hour = opened->first_hour,
                         .at = head_of_anchor(opened->anchor),
                         .budget = INT64_MAX,
                         .faults = faults,
                         .links = self->unanchored };
    if (opened->key.len != sizeof self->chain.key.bytes) {
        fail(err, CODE_INTERNAL, "the scheduler gave a key of the wrong size");
        return NULL;
    }
    memcpy(self->chain.key.bytes, opened->key.data, opened->key.len);
    if (!walk_chain(&walk, err))
        return NULL;
    if (faults->len) {
        fail(err, CODE_DATA_LOSS, "%s", (char *)faults->pdata[0]);
        return NULL;
    }
    self->head = walk.at;
    self->source = walk.source;
    return g_steal_pointer(&self);
}

/*
 * Zeros in place of its last text still unpack, as a shorter text. And a file's number is never
 * less than the time of its first entry.
 */
static bool is_sound(const PbAuditRecord *record, GBytes *packed, uint64_t file)
{
    return record &&
           protobuf_c_message_get_packed_size(&record->base) == g_bytes_get_size(packed) &&
           record->time_us > 0 && hour_of(record->time_us) <= hour_of((int64_t)file);
}

/* Leaves out what a power cut has garbled, and says what the rest is. */
static struct span survey(const pen *self, uint64_t file, GPtrArray *records,
                          bool groups[static GROUPS])
{
    struct span span = { 0 };

    for (unsigned i = 0; i < records->len;) {
        g_autoptr(PbAuditRecord) record = pb_unpack(PB_TYPE(AuditRecord), records->pdata[i], NULL);

        if (!is_sound(record, records->pdata[i], file) ||
            (i && hour_of(record->time_us) != hour_of(span.earliest_us))) {
            g_ptr_array_remove_index(records, i);
            continue;
        }
        span_add(&span, self->head.sequence + ++i, record->time_us);
        groups[GROUP_ALL] = groups[*record->tenant ? group_of(record->tenant) : GROUP_ALL] = true;
    }
    return span;
}

static bool mark(pen *self, const bool groups[static GROUPS], int64_t hour, GError **err)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    if (hour != self->head.hour)
        memset(self->marked, 0, sizeof self->marked);
    for (unsigned group = 0; group < GROUPS; group++) {
        if (!groups[group] || self->marked[group])
            continue;
        g_autofree char *key = archive_mark_key(&self->chain, group, hour);

        if (!store_put(key, nothing, err))
            return false;
        self->marked[group] = true;
    }
    return true;
}

/* It only saves files, so a failure can wait for the next time. */
static void compact_if_due(pen *self, int64_t earlier_hour)
{
    if (++self->pieces < PIECES_MAX && earlier_hour == self->head.hour)
        return;
    self->pieces = 0;
    archive_compact(&self->chain, earlier_hour, NULL);
}

static bool put_batch(pen *self, uint64_t file, GPtrArray *records, GError **err)
{
    bool groups[GROUPS] = { 0 };
    struct span span = survey(self, file, records, groups);
    int64_t hour = hour_of(span.earliest_us), earlier_hour = self->head.hour;
    struct link_in_chain link;

    if (!records->len)
        return true;
    if (hour < earlier_hour)
        return fail(err, CODE_DATA_LOSS, "the clock has been set back to an earlier hour");
    g_autofree char *key = archive_segment_key(&self->chain, hour, &span);
    g_autoptr(GBytes) segment = batch_seal(&self->chain, &self->head, hour, file, records, &link);
    if (!mark(self, groups, hour, err) || !store_put(key, segment, err))
        return false;
    g_array_append_val(self->unanchored, link);
    self->head = link.head;
    self->source = file;
    compact_if_due(self, earlier_hour);
    return true;
}

bool pen_ship(pen *self, uint64_t file, GError **err)
{
    if (file == self->source)
        return spool_delete(file, err);
    g_autoptr(GPtrArray) records = spool_read(file, err);

    return records && put_batch(self, file, records, err) && spool_delete(file, err);
}
