/* An audit spool's file, as a crash or a power cut left it. What is shipped from it must verify. */
#include <fcntl.h>

#include "common/audit/pen.h"
#include "common/audit/spool.h"
#include "common/audit/walk.h"
#include "common/store/store.h"
#include "tests/fuzz/fuzz.h"

/* As its first entry's time makes it. */
#define FILE_NUMBER 1800000000000000
#define FILE_PATH "spool/api.1/" G_STRINGIFY(FILE_NUMBER)
#define MAGIC "paddock-audit-spool 1\n"

static void open_spool(void)
{
    static char *parent;

    if (parent)
        return;
    parent = g_build_filename(scratch_folder(), "spool", NULL);
    store_open(scratch_folder());
    g_assert(spool_open(parent, "api", NULL, NULL, NULL));
}

/* Gives the segment that it becomes, if any. */
static PbAuditSegment *ship(GBytes *content)
{
    g_autofree char *store = g_build_filename(scratch_folder(), "audit", NULL);
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(struct link_in_chain));
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    pen writer = { { "cluster", "api.0" }, .unanchored = links };

    open_spool();
    remove_all(AT_FDCWD, store);
    g_autofree char *path = scratch_file(FILE_PATH, content);
    bool shipped = pen_ship(&writer, FILE_NUMBER, &error);

    /* A file of another format is kept. */
    g_assert(shipped || error_code(error) == CODE_FAILED_PRECONDITION);
    g_assert(shipped != g_file_test(path, G_FILE_TEST_EXISTS));
    struct walk walk = { &writer.chain, writer.head, .budget = INT32_MAX, .faults = faults };

    g_assert(walk_chain(&walk, NULL) && !faults->len && walk.entries == writer.head.sequence);
    if (!walk.entries)
        return NULL;
    g_autoptr(GArray) spans = archive_spans(&writer.chain, writer.head.hour, NULL);
    g_autoptr(GBytes) stored =
        archive_read(&writer.chain, writer.head.hour, (struct span *)spans->data, NULL);

    return segment_parse(stored);
}

static void read_file(GBytes *input)
{
    pb_free(ship(input));
}

static GBytes *entry_about(GBytes *target)
{
    PbAuditRecord record = PB_INIT(AuditRecord);
    g_autofree char *text = text_of(target);

    record.time_us = FILE_NUMBER;
    record.tenant = "acme";
    record.target = text;
    return pb_pack(&record);
}

/*
 * The first byte says how many at the file's end are zeros, and each piece of the rest is an
 * entry's target. Exactly the entries that are whole are shipped.
 */
static void read_torn(GBytes *input)
{
    size_t size = g_bytes_get_size(input), skip = MIN(size, 1);
    g_autoptr(GBytes) rest = g_bytes_new_from_bytes(input, skip, size - skip);
    g_autoptr(GPtrArray) targets = pieces_of(rest);
    g_autoptr(GString) file = g_string_new(MAGIC);
    g_autofree size_t *ends = g_new(size_t, targets->len);
    size_t whole = 0;

    for (unsigned i = 0; i < targets->len; i++) {
        g_autoptr(GBytes) entry = entry_about(targets->pdata[i]);
        uint32_t length = g_bytes_get_size(entry);

        g_string_append_len(file, (char *)&(uint32_t){ GUINT32_TO_LE(length) }, sizeof length);
        ends[i] = g_string_append_len(file, g_bytes_get_data(entry, NULL), length)->len;
    }
    size_t zeros = size ? *(const uint8_t *)g_bytes_get_data(input, NULL) : 0;
    size_t tear = file->len - MIN(zeros, file->len - strlen(MAGIC));

    memset(file->str + tear, 0, file->len - tear);
    while (whole < targets->len && ends[whole] <= tear)
        whole++;
    g_autoptr(GBytes) torn = g_bytes_new_static(file->str, file->len);
    g_autoptr(PbAuditSegment) segment = ship(torn);

    g_assert_cmpuint(segment ? segment->batches[0]->n_records : 0, ==, whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = { { 'f', read_file }, { 't', read_torn }, { 0 } };

    return decode_by_letter(decoders, data, size);
}
