#include "common/audit/archive.h"

#include <inttypes.h>

#include "common/audit/batch.h"
#include "common/store/store.h"

#define JOINED_BYTES ((size_t)512 << 10)
#define SEGMENT_BYTES_MAX ((size_t)4 << 20)
/* Far enough from the end of int64_t for its time in microseconds. */
#define HOUR_MAX INT32_MAX

unsigned group_of(const char *tenant)
{
    unsigned hash = 0;

    /* It is part of the stored format, so it cannot be a library's, which may change. */
    for (; *tenant; tenant++)
        hash = (hash * 31 + (uint8_t)*tenant) % GROUP_ALL;
    return hash;
}

void span_add(struct span *span, uint64_t sequence, int64_t time_us)
{
    if (!span->first)
        *span = (struct span){ sequence, sequence, time_us, time_us };
    span->last = sequence;
    span->earliest_us = MIN(span->earliest_us, time_us);
    span->latest_us = MAX(span->latest_us, time_us);
}

char *archive_chain_key(const char *cluster_id, const char *name)
{
    return g_strjoin("/", "audit", cluster_id, "chains", name, NULL);
}

char *archive_index_key(const char *cluster_id, unsigned group)
{
    return group == GROUP_ALL ? g_strdup_printf("audit/%s/index/all", cluster_id)
                              : g_strdup_printf("audit/%s/index/%02x", cluster_id, group);
}

char *archive_hour_key(const char *folder, int64_t hour)
{
    return g_strdup_printf("%s/%" PRId64, folder, hour);
}

static char *span_name(const struct span *span)
{
    return g_strdup_printf("%" PRIu64 "-%" PRIu64 "-%" PRId64 "-%" PRId64, span->first, span->last,
                           span->earliest_us, span->latest_us);
}

static char *segments_key(const struct chain *chain, int64_t hour)
{
    g_autofree char *folder = archive_chain_key(chain->cluster_id, chain->name);

    return archive_hour_key(folder, hour);
}

char *archive_segment_key(const struct chain *chain, int64_t hour, const struct span *span)
{
    g_autofree char *folder = segments_key(chain, hour);
    g_autofree char *name = span_name(span);

    return g_strjoin("/", folder, name, NULL);
}

char *archive_mark_key(const struct chain *chain, unsigned group, int64_t hour)
{
    g_autofree char *folder = archive_index_key(chain->cluster_id, group);

    return g_strdup_printf("%s/%" PRId64 "/%s", folder, hour, chain->name);
}

/* Only as it would be written, so that a name and its number lead to each other. */
static bool read_number(const char *text, int64_t most, int64_t *number)
{
    return g_ascii_isdigit(*text) && (*text != '0' || !text[1]) &&
           g_ascii_string_to_signed(text, 10, 0, most, number, NULL);
}

static int by_hour(const void *a, const void *b)
{
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

GArray *archive_hours(const char *folder, GError **err)
{
    g_auto(GStrv) names = store_list(folder, err);
    int64_t hour;

    if (!names)
        return NULL;
    GArray *hours = g_array_new(FALSE, FALSE, sizeof hour);
    for (char **name = names; *name; name++)
        if (read_number(*name, HOUR_MAX, &hour))
            g_array_append_val(hours, hour);
    g_array_sort(hours, by_hour);
    return hours;
}

static bool span_parse(const char *name, struct span *span)
{
    g_auto(GStrv) parts = g_strsplit(name, "-", 5);
    int64_t numbers[4];

    if (g_strv_length(parts) != G_N_ELEMENTS(numbers))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!read_number(parts[i], INT64_MAX - 1, &numbers[i]))
            return false;
    *span = (struct span){ numbers[0], numbers[1], numbers[2], numbers[3] };
    return span->first && span->first <= span->last;
}

/* Of two that start together, the longer comes first. */
static int by_start(const void *a, const void *b)
{
    const struct span *one = a, *other = b;

    if (one->first != other->first)
        return one->first < other->first ? -1 : 1;
    return (one->last < other->last) - (one->last > other->last);
}

static bool add_spans(const struct chain *chain, int64_t hour, GArray *spans, GError **err)
{
    g_autofree char *folder = segments_key(chain, hour);
    g_auto(GStrv) names = store_list(folder, err);
    struct span span;

    for (char **name = names; name && *name; name++)
        if (span_parse(*name, &span))
            g_array_append_val(spans, span);
    g_array_sort(spans, by_start);
    return names != NULL;
}

/* What is dropped goes to `covered`, unless that is NULL. */
static void drop_covered(GArray *spans, GArray *covered)
{
    struct span *all = (struct span *)spans->data;
    unsigned kept = 0;

    for (unsigned i = 0; i < spans->len; i++) {
        if (!kept || all[i].last > all[kept - 1].last)
            all[kept++] = all[i];
        else if (covered)
            g_array_append_val(covered, all[i]);
    }
    g_array_set_size(spans, kept);
}

GArray *archive_spans(const struct chain *chain, int64_t hour, GError **err)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));

    /* One listing during a compaction could miss both the parts and the whole. */
    for (int listing = 0; listing < 2; listing++)
        if (!add_spans(chain, hour, spans, err))
            return NULL;
    drop_covered(spans, NULL);
    return g_steal_pointer(&spans);
}

GBytes *archive_read(const struct chain *chain, int64_t hour, const struct span *span, GError **err)
{
    g_autofree char *key = archive_segment_key(chain, hour, span);

    return store_get(key, SEGMENT_BYTES_MAX, err);
}

/* How many, from the first on, follow each other and are small enough to be one. */
static unsigned count_joinable(const struct chain *chain, int64_t hour, const struct span *spans,
                               unsigned count)
{
    uint64_t total = 0, size;
    unsigned taken = 0;

    for (; taken < count && (!taken || spans[taken].first == spans[taken - 1].last + 1); taken++) {
        g_autofree char *key = archive_segment_key(chain, hour, &spans[taken]);

        if (!store_size(key, &size, NULL) || (total += size) > JOINED_BYTES)
            break;
    }
    return taken;
}

/* Adds the parts to `covered`. Damaged ones are left as they are, so that they spoil no others. */
static bool join(const struct chain *chain, int64_t hour, const struct span *parts, unsigned count,
                 GArray *covered, GError **err)
{
    g_autoptr(GByteArray) joined = g_byte_array_new();
    struct span whole = *parts;

    for (unsigned i = 0; i < count; i++) {
        g_autoptr(GBytes) part = archive_read(chain, hour, &parts[i], err);
        g_autoptr(PbAuditSegment) parsed = part ? segment_parse(part) : NULL;

        if (!parsed)
            return part != NULL;
        g_byte_array_append(joined, g_bytes_get_data(part, NULL), g_bytes_get_size(part));
        span_add(&whole, parts[i].first, parts[i].earliest_us);
        span_add(&whole, parts[i].last, parts[i].latest_us);
    }
    g_autofree char *key = archive_segment_key(chain, hour, &whole);
    g_autoptr(GBytes) value = g_bytes_new_static(joined->data, joined->len);
    if (!store_put(key, value, err))
        return false;
    g_array_append_vals(covered, parts, count);
    return true;
}

bool archive_compact(const struct chain *chain, int64_t hour, GError **err)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autoptr(GArray) covered = g_array_new(FALSE, FALSE, sizeof(struct span));

    if (!add_spans(chain, hour, spans, err))
        return false;
    drop_covered(spans, covered);
    for (unsigned i = 0, count; i < spans->len; i += MAX(count, 1)) {
        const struct span *next = &g_array_index(spans, struct span, i);

        count = count_joinable(chain, hour, next, spans->len - i);
        if (count > 1 && !join(chain, hour, next, count, covered, err))
            return false;
    }
    for (unsigned i = 0; i < covered->len; i++) {
        g_autofree char *key =
            archive_segment_key(chain, hour, &g_array_index(covered, struct span, i));

        if (!store_delete(key, err))
            return false;
    }
    return true;
}
