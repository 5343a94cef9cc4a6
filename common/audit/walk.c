#include "common/audit/walk.h"

#include <inttypes.h>

#include "common/audit/archive.h"
#include "common/store/store.h"

#define FAULTS_MAX 20
#define LISTINGS_MAX 4
/* What opening a file or a folder counts for. */
#define VISIT_BYTES 8192

/* One hour of a walk. */
struct leg {
    struct walk *walk;
    sealer *key;
    int64_t hour;
    bool marked[GROUPS]; /* these have been looked for in the index */
    uint64_t start;      /* entries up to this one were checked before */
    struct span found;   /* in the segment at hand */
    bool faulty;         /* likewise */
};

G_GNUC_PRINTF(2, 3) static void fault(struct leg *leg, const char *format, ...)
{
    GPtrArray *faults = leg->walk->faults;
    va_list args;

    va_start(args, format);
    if (faults->len < FAULTS_MAX)
        g_ptr_array_add(faults, g_strdup_vprintf(format, args));
    else if (faults->len == FAULTS_MAX)
        g_ptr_array_add(faults, g_strdup("there are more faults"));
    va_end(args);
    leg->faulty = true;
}

static void fault_missing(struct leg *leg, uint64_t last, const char *how)
{
    uint64_t first = leg->walk->at.sequence + 1;

    if (first == last)
        fault(leg, "entry %" PRIu64 " is missing%s", first, how);
    else
        fault(leg, "entries %" PRIu64 " to %" PRIu64 " are missing%s", first, last, how);
}

static bool holds(const PbAuditBatch *batch, uint64_t sequence)
{
    for (size_t i = 0; i < batch->n_records; i++)
        if (batch->records[i]->sequence == sequence)
            return true;
    return false;
}

/* Its writer has sealed the hour of what went before, so nobody else can make a gap look old. */
static bool follows_expired(struct leg *leg, const PbAuditBatch *batch)
{
    const struct walk *walk = leg->walk;

    return walk->at.hour < walk->first_hour && batch->previous_hour < walk->first_hour &&
           batch_vouches(leg->key, batch, 0);
}

static void check_entry(struct leg *leg, const PbAuditBatch *batch, size_t index)
{
    struct walk *walk = leg->walk;
    uint64_t sequence = batch->records[index]->sequence, expected = walk->at.sequence + 1;
    bool shaken = walk->shaken;

    walk->shaken = sequence < expected;
    if (sequence < expected) {
        fault(leg, "entry %" PRIu64 " is out of order, or repeated", sequence);
        return;
    }
    if (!index && follows_expired(leg, batch)) {
        walk->expired += sequence - expected;
    } else if (sequence > expected) {
        if (walk->faults->len <= FAULTS_MAX && !holds(batch, expected))
            fault_missing(leg, sequence - 1, "");
    } else if (!batch_vouches(leg->key, batch, index)) {
        if (!shaken || !index)
            fault(leg, "entry %" PRIu64 " has been altered", sequence);
        walk->shaken = true;
    } else if (!index && !shaken &&
               memcmp(batch->previous_digest.data, walk->at.digest, DIGEST_SIZE) != 0) {
        fault(leg, "entry %" PRIu64 " was not written after the one before it", sequence);
    }
    walk->at.sequence = sequence;
    walk->entries++;
    walk->unanchored += sequence > walk->anchor.sequence;
}

static bool check_mark(struct leg *leg, unsigned group, GError **err)
{
    if (leg->marked[group])
        return true;
    g_autofree char *key = archive_mark_key(leg->walk->chain, group, leg->hour);
    g_autoptr(GError) error = NULL;

    leg->marked[group] = true;
    if (!store_size(key, &(uint64_t){ 0 }, &error) && error_code(error) != CODE_NOT_FOUND)
        return fail_with(err, error);
    if (error)
        fault(leg, "%s is missing from the index, which hides entries", key);
    return true;
}

static bool check_index(struct leg *leg, const PbAuditBatch *batch, GError **err)
{
    for (size_t i = 0; i < batch->n_records; i++) {
        g_autoptr(PbAuditRecord) record = batch_record(batch, i);

        span_add(&leg->found, batch->records[i]->sequence, record ? record->time_us : 0);
        if (record && *record->tenant && !leg->faulty &&
            !check_mark(leg, group_of(record->tenant), err))
            return false;
    }
    return check_mark(leg, GROUP_ALL, err);
}

/* For a batch that has taken the walk on from the entry `before`. */
static void check_anchor(struct leg *leg, const struct head *anchor, uint64_t before,
                         const struct head *reached)
{
    if (!leg->faulty && before < anchor->sequence && anchor->sequence <= leg->walk->at.sequence &&
        memcmp(reached->digest, anchor->digest, DIGEST_SIZE) != 0)
        fault(leg, "the entries up to %" PRIu64 " have been rewritten since they were anchored",
              anchor->sequence);
}

static void check_batch(struct leg *leg, const struct span *span, const PbAuditBatch *batch)
{
    struct walk *walk = leg->walk;
    struct link_in_chain link = batch_link(batch);
    uint64_t before = walk->at.sequence;

    /* Only a segment that has been joined since may hold what was checked before. */
    if (span->first <= leg->start && link.head.sequence <= leg->start)
        return;
    if (batch->hour != leg->hour)
        fault(leg, "entry %" PRIu64 " is under the wrong hour", batch->records[0]->sequence);
    for (size_t i = 0; i < batch->n_records; i++)
        check_entry(leg, batch, i);
    check_anchor(leg, &walk->landmark, before, &link.head);
    check_anchor(leg, &walk->anchor, before, &link.head);
    if (link.head.sequence == walk->at.sequence)
        walk->at = link.head;
    walk->at.hour = leg->hour;
    walk->source = batch->source;
    if (walk->links)
        g_array_append_val(walk->links, link);
}

static void pass_damaged(struct leg *leg, const struct span *span, const char *key)
{
    struct walk *walk = leg->walk;

    if (walk->at.sequence && span->first > walk->at.sequence + 1)
        fault_missing(leg, span->first - 1, "");
    fault(leg, "entries %" PRIu64 " to %" PRIu64 " cannot be read: %s is truncated or damaged",
          span->first, span->last, key);
    walk->at = (struct head){ MAX(span->last, walk->at.sequence), leg->hour };
    walk->shaken = true;
}

static bool check_segment(struct leg *leg, const struct span *span, GError **err)
{
    struct walk *walk = leg->walk;
    g_autofree char *key = archive_segment_key(walk->chain, leg->hour, span);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = archive_read(walk->chain, leg->hour, span, &error);
    g_autoptr(PbAuditSegment) segment = bytes ? segment_parse(bytes) : NULL;

    if (!bytes && error_code(error) != CODE_DATA_LOSS)
        return fail_with(err, error);
    walk->budget -= VISIT_BYTES + (bytes ? (int64_t)g_bytes_get_size(bytes) : 0);
    leg->found = (struct span){ 0 };
    leg->faulty = false;
    if (!segment) {
        pass_damaged(leg, span, key);
        return true;
    }
    for (size_t i = 0; i < segment->n_batches; i++) {
        check_batch(leg, span, segment->batches[i]);
        if (!check_index(leg, segment->batches[i], err))
            return false;
    }
    if (walk->at.sequence < span->last) {
        fault_missing(leg, span->last, " from a truncated segment");
        walk->at = (struct head){ span->last, leg->hour };
        walk->shaken = true;
    } else if (!leg->faulty && memcmp(&leg->found, span, sizeof *span) != 0) {
        fault(leg, "%s has been renamed, which hides entries", key);
    }
    return true;
}

/* A segment that is gone has been joined to others, unless it is listed again and again. */
static bool check_spans(struct leg *leg, bool last_try, GError **err)
{
    struct walk *walk = leg->walk;
    g_autoptr(GArray) spans = archive_spans(walk->chain, leg->hour, err);

    for (unsigned i = 0; spans && i < spans->len && walk->budget > 0; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        g_autoptr(GError) error = NULL;

        if (span->last > leg->start && !check_segment(leg, span, &error) &&
            !(last_try && error_code(error) == CODE_NOT_FOUND))
            return fail_with(err, error);
    }
    return spans != NULL;
}

static bool check_hour(struct walk *walk, sealer *key, int64_t hour, GError **err)
{
    struct leg leg = { walk, key, hour };

    for (int listing = 1;; listing++) {
        g_autoptr(GError) error = NULL;

        leg.start = hour == walk->at.hour ? walk->at.sequence : 0;
        if (check_spans(&leg, listing == LISTINGS_MAX, &error))
            return true;
        if (error_code(error) != CODE_NOT_FOUND)
            return fail_with(err, error);
    }
}

bool walk_chain(struct walk *self, GError **err)
{
    g_autofree char *folder = archive_chain_key(self->chain->cluster_id, self->chain->name);
    g_autoptr(GArray) hours = archive_hours(folder, err);
    g_autoptr(sealer) key = sealer_new(&self->chain->key);

    if (!hours)
        return false;
    for (unsigned i = 0; i < hours->len && self->budget > 0; i++) {
        int64_t hour = g_array_index(hours, int64_t, i);

        if (hour >= MAX(self->first_hour, self->at.hour) && !check_hour(self, key, hour, err))
            return false;
    }
    self->finished = self->budget > 0;
    self->budget -= VISIT_BYTES;
    if (self->finished && self->at.sequence < self->anchor.sequence)
        fault_missing(&(struct leg){ self }, self->anchor.sequence,
                      self->at.sequence
                          ? ": the chain is truncated"
                          : ": the whole chain is gone, or its writer's store is another one");
    return true;
}
