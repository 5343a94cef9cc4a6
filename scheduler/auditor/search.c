/* Goes back through the hours in which the index has the tenant, newest segment first. */
#include <inttypes.h>

#include "common/audit/archive.h"
#include "common/audit/batch.h"
#include "common/store/store.h"
#include "scheduler/auditor/auditor.h"
#include "scheduler/auditor/finds.h"
#include "scheduler/core/reply.h"

#define VISIT_BYTES 8192
#define READS_MAX 4
/* No clock is taken to be further behind the scheduler's. */
#define SKEW_US ((int64_t)600 * G_USEC_PER_SEC)
#define SECONDS_MAX ((int64_t)1 << 40)

struct search {
    const struct auditor *auditor;
    struct reader reader;
    const PbListAuditRequest *request;
    struct moment upto; /* the newest that this page may have */
    int64_t since_us;
    int64_t hour, budget;
    finds *found;
    bool damaged;
};

/* One chain, in one hour. */
struct shelf {
    struct chain chain;
    char *writer;
    sealer *key;
    struct span read; /* the last that was */
};

struct candidate {
    struct shelf *shelf;
    struct span span;
};

static void shelf_free(void *arg)
{
    struct shelf *self = arg;

    g_free(self->writer);
    EVP_MAC_CTX_free(self->key);
    g_free(self);
}

static bool may_read(struct reader reader, const PbAuditRecord *record)
{
    if (*reader.tenant && !g_str_equal(reader.tenant, record->tenant))
        return false;
    return !reader.created_us ||
           (record->tenant_created_us ? record->tenant_created_us == reader.created_us
                                      : record->time_us >= reader.created_us);
}

static bool is_wanted(const PbListAuditRequest *request, const PbAuditRecord *record)
{
    bool of_type = !request->n_types;

    for (size_t i = 0; i < request->n_types; i++)
        of_type |= request->types[i] == record->type;
    return of_type && (!*request->sandbox || g_str_equal(request->sandbox, record->sandbox_id) ||
                       g_str_equal(request->sandbox, record->sandbox_name));
}

static PbAuditEntry *describe(const struct search *self, const struct shelf *shelf,
                              const PbAuditRecord *record, uint64_t sequence)
{
    PbAuditEntry entry = PB_INIT(AuditEntry);
    PbTimestamp time = timestamp_of(record->time_us);

    entry.time = &time;
    entry.type = record->type;
    entry.tenant = record->tenant;
    entry.sandbox_id = record->sandbox_id;
    entry.sandbox_name = record->sandbox_name;
    entry.actor = record->actor;
    entry.action = record->action;
    entry.target = record->target;
    entry.outcome = record->outcome;
    entry.detail = record->detail;
    entry.request_id = record->request_id;
    entry.count = record->count;
    entry.writer = shelf->writer;
    if (!self->reader.created_us) {
        entry.chain = (char *)shelf->chain.name;
        entry.sequence = sequence;
    }
    return pb_copy(&entry);
}

static bool mentions(const PbSealedRecord *sealed, const char *word)
{
    return !*word || (sealed->record.len &&
                      memmem(sealed->record.data, sealed->record.len, word, strlen(word)));
}

static void consider(struct search *self, const struct shelf *shelf, const PbAuditBatch *batch,
                     size_t index)
{
    const PbSealedRecord *sealed = batch->records[index];
    const char *sandbox = self->request->sandbox;

    if (!mentions(sealed, sandbox) || !mentions(sealed, self->reader.tenant))
        return;
    g_autoptr(PbAuditRecord) record = batch_record(batch, index);
    self->damaged |= !record;
    if (!record || !may_read(self->reader, record))
        return;
    struct moment moment = { record->time_us };
    memcpy(&moment.tie, sealed->mac.data, sizeof moment.tie);
    bool birth = *sandbox && g_str_equal(sandbox, record->sandbox_id) &&
                 g_str_equal(record->action, "created") && g_str_equal(shelf->writer, "scheduler");
    bool shown = moment.time_us >= self->since_us && moment_compare(moment, self->upto) <= 0 &&
                 is_wanted(self->request, record) && finds_want(self->found, moment);
    if (!birth && !shown)
        return;
    if (hour_of(record->time_us) != self->hour || !batch_vouches(shelf->key, batch, index)) {
        self->damaged = true;
        return;
    }
    if (birth)
        self->since_us = MAX(self->since_us, record->time_us - SKEW_US);
    if (shown)
        finds_add(self->found, moment, describe(self, shelf, record, sealed->sequence));
}

/* Widens the span to that of the segment which it has been joined into. */
static bool follow_join(const struct search *self, const struct shelf *shelf, struct span *span,
                        GError **err)
{
    g_autoptr(GArray) spans = archive_spans(&shelf->chain, self->hour, err);

    for (unsigned i = 0; spans && i < spans->len; i++) {
        struct span whole = g_array_index(spans, struct span, i);

        if (whole.first <= span->first && span->last <= whole.last)
            *span = whole;
    }
    return spans != NULL;
}

static bool fetch(const struct search *self, const struct shelf *shelf, struct span *span,
                  GBytes **bytes, GError **err)
{
    for (int reads = 0; reads < READS_MAX; reads++) {
        g_autoptr(GError) error = NULL;

        *bytes = archive_read(&shelf->chain, self->hour, span, &error);
        if (error_code(error) != CODE_NOT_FOUND)
            return !error || error_code(error) == CODE_DATA_LOSS || fail_with(err, error);
        if (!follow_join(self, shelf, span, err))
            return false;
    }
    return true;
}

static bool read_segment(struct search *self, struct shelf *shelf, struct span span, GError **err)
{
    g_autoptr(GBytes) bytes = NULL;

    if (shelf->read.first <= span.first && span.last <= shelf->read.last)
        return true;
    if (!fetch(self, shelf, &span, &bytes, err))
        return false;
    g_autoptr(PbAuditSegment) segment = bytes ? segment_parse(bytes) : NULL;
    shelf->read = span;
    self->damaged |= !segment;
    /* What the page before had to read as well is free, or a page might get nowhere. */
    if (span.latest_us <= self->upto.time_us)
        self->budget -= VISIT_BYTES + (bytes ? (int64_t)g_bytes_get_size(bytes) : 0);
    if (!shelf->key)
        shelf->key = sealer_new(&shelf->chain.key);
    for (size_t b = segment ? segment->n_batches : 0; b--;)
        for (size_t i = segment->batches[b]->n_records; i--;)
            consider(self, shelf, segment->batches[b], i);
    return true;
}

static bool add_candidates(const struct search *self, const char *name, GPtrArray *shelves,
                           GArray *candidates, GError **err)
{
    char *writer = chain_writer(name);

    if (!writer)
        return true;
    struct shelf *shelf = g_new(struct shelf, 1);
    *shelf = (struct shelf){ chain_derive(&self->auditor->root, self->auditor->cluster_id, name),
                             writer };
    g_ptr_array_add(shelves, shelf);
    g_autoptr(GArray) spans = archive_spans(&shelf->chain, self->hour, err);
    for (unsigned i = 0; spans && i < spans->len; i++) {
        struct candidate one = { shelf, g_array_index(spans, struct span, i) };

        if (one.span.earliest_us <= self->upto.time_us && hour_of(one.span.latest_us) == self->hour)
            g_array_append_val(candidates, one);
    }
    return spans != NULL;
}

static int newest_first(const void *a, const void *b)
{
    int64_t one = ((const struct candidate *)a)->span.latest_us;
    int64_t other = ((const struct candidate *)b)->span.latest_us;

    return (one < other) - (one > other);
}

/* Whether the page ends here, when all that is still unread is of that time or before. */
static bool ends_at(struct search *self, int64_t time_us)
{
    if (time_us < self->since_us)
        return true;
    if (time_us >= self->found->dropped.time_us &&
        (self->budget > 0 || time_us >= self->upto.time_us))
        return false;
    finds_cut(self->found, (struct moment){ time_us, UINT64_MAX });
    return true;
}

static bool search_hour(struct search *self, const char *index, GError **err)
{
    g_autofree char *folder = archive_hour_key(index, self->hour);
    g_auto(GStrv) names = store_list(folder, err);
    g_autoptr(GPtrArray) shelves = g_ptr_array_new_with_free_func(shelf_free);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));

    for (char **name = names; name && *name; name++)
        if (!add_candidates(self, *name, shelves, candidates, err))
            return false;
    g_array_sort(candidates, newest_first);
    for (unsigned i = 0; i < candidates->len; i++) {
        const struct candidate *next = &g_array_index(candidates, struct candidate, i);

        if (ends_at(self, next->span.latest_us))
            break;
        if (!read_segment(self, next->shelf, next->span, err))
            return false;
    }
    self->budget -= (int64_t)(shelves->len + 1) * VISIT_BYTES;
    return names != NULL;
}

static bool search_hours(struct search *self, GError **err)
{
    const char *tenant = self->reader.tenant;
    g_autofree char *index =
        archive_index_key(self->auditor->cluster_id, *tenant ? group_of(tenant) : GROUP_ALL);
    g_autoptr(GArray) hours = archive_hours(index, err);

    for (unsigned i = hours ? hours->len : 0; i--;) {
        self->hour = g_array_index(hours, int64_t, i);
        if (self->hour * HOUR_US > self->upto.time_us)
            continue;
        if (ends_at(self, (self->hour + 1) * HOUR_US - 1))
            break;
        if (!search_hour(self, index, err))
            return false;
    }
    return hours != NULL;
}

/* Rounds up, so that `since` takes in and `until` leaves out what they should. */
static int64_t microseconds(const PbTimestamp *time)
{
    return CLAMP(time->seconds, 0, SECONDS_MAX) * G_USEC_PER_SEC +
           (CLAMP(time->nanos, 0, 999999999) + 999) / 1000;
}

/* A token is `upto` and `since_us`, parted by dots. It can only narrow what was asked for. */
static bool read_token(struct search *self, const char *token, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(token, ".", 4);
    struct moment upto;
    int64_t since_us;

    if (g_strv_length(parts) != 3 ||
        !g_ascii_string_to_signed(parts[0], 10, 0, INT64_MAX, &upto.time_us, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT64_MAX, &upto.tie, NULL) ||
        !g_ascii_string_to_signed(parts[2], 10, 0, INT64_MAX, &since_us, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "page_token is not from the page before");
    if (moment_compare(upto, self->upto) < 0)
        self->upto = upto;
    self->since_us = MAX(self->since_us, since_us);
    return true;
}

static bool set_bounds(struct search *self, GError **err)
{
    const PbListAuditRequest *request = self->request;
    int64_t since_us = request->since ? microseconds(request->since) : 0;

    self->upto = (struct moment){ request->until ? microseconds(request->until) - 1 : INT64_MAX,
                                  UINT64_MAX };
    if (request->until && since_us > microseconds(request->until))
        return fail(err, CODE_INVALID_ARGUMENT, "since is later than until; swap them");
    if (request->n_types > PB_TYPE(AuditType)->n_values)
        return fail(err, CODE_INVALID_ARGUMENT, "types: give each type once");
    self->since_us = MAX(since_us, self->auditor->first_hour * HOUR_US);
    self->since_us = MAX(self->since_us, self->reader.created_us - SKEW_US);
    return !*request->page_token || read_token(self, request->page_token, err);
}

PbListAuditResponse *auditor_search(const struct auditor *self, struct reader reader,
                                    const PbListAuditRequest *request, GError **err)
{
    g_auto(finds) found = finds_begin(request->page_size);
    struct search search = { self, reader, request, .budget = self->budget, .found = &found };
    PbListAuditResponse reply = PB_INIT(ListAuditResponse);

    if (!set_bounds(&search, err) || !search_hours(&search, err))
        return NULL;
    g_autoptr(GPtrArray) entries = finds_list(&found);
    g_autofree char *token =
        g_strdup_printf("%" PRId64 ".%" PRIu64 ".%" PRId64, found.dropped.time_us,
                        found.dropped.tie, search.since_us);
    LIST_LEND(&reply, entries, entries);
    if (found.dropped.time_us >= MAX(search.since_us, 1))
        reply.next_page_token = token;
    reply.damaged = search.damaged;
    return pb_copy(&reply);
}
