/* What a program has from the rest of its cluster: link frames, tokens, seals and audit segments.
 */
#include "common/audit/archive.h"
#include "common/audit/walk.h"
#include "common/link/session.h"
#include "common/pki/token.h"
#include "common/store/store.h"
#include "tests/fuzz/fuzz.h"

#define CALLS 3
#define ENTRIES 3
#define HOUR 1

/* Without a key that the authority has signed, nobody is proved. */
static void read_hello(GBytes *input)
{
    static identity *authority, *me;
    g_autoptr(PbLinkFrame) frame = pb_unpack(PB_TYPE(LinkFrame), input, NULL);
    struct handshake handshake;

    authority = authority ?: identity_new_authority("cluster", NULL);
    me = me ?: identity_issue(authority, SCHEDULER_IDENTITY, NULL, NULL);
    handshake_begin(&handshake, me);
    if (frame && handshake_hear(&handshake, frame->hello, NULL))
        g_assert(!handshake_verify(&handshake, frame->hello, NULL));
    handshake_clear(&handshake);
}

static void count_answer(void *count, GBytes *reply, const GError *error)
{
    g_assert(!reply != !error);
    g_assert(!error || g_utf8_validate(error->message, -1, NULL));
    ++*(unsigned *)count;
}

static void open_frame(struct session *session, const PbLinkFrame *frame)
{
    struct link_call call;

    for (size_t i = 0; i < frame->n_envelopes; i++) {
        if (!session_open(session, frame->envelopes[i], PEER_NODE, PEER_SCHEDULER, &call))
            continue;
        g_assert(!call.method->public);
        pb_free(pb_unpack(call.method->request, call.body, NULL));
        g_bytes_unref(call.body);
    }
}

/* Each piece is a node's frame. They are opened in order, and each call ends exactly once. */
static void read_frames(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(GError) cause = error_from_wire(CODE_UNAVAILABLE, "gone");
    const struct link_call call = { methods, .deadline = INT64_MAX, .body = input };
    struct session session = { 0 };
    unsigned answers[CALLS] = { 0 };
    uint64_t opened = 0;

    for (int i = 0; i < CALLS; i++)
        session_call(&session, &call, count_answer, &answers[i], NULL);
    for (unsigned i = 0; i < pieces->len; i++) {
        PbLinkFrame *frame = pb_unpack(PB_TYPE(LinkFrame), pieces->pdata[i], NULL);

        if (!frame || !session_receive(&session, frame))
            break;
        for (; (frame = session_next(&session)); pb_free(frame)) {
            g_assert(frame->sequence == ++opened);
            open_frame(&session, frame);
        }
    }
    session_end(&session, cause);
    for (int i = 0; i < CALLS; i++)
        g_assert(answers[i] == 1);
}

static void read_token(GBytes *input)
{
    g_autofree char *text = text_of(input);
    g_autoptr(PbJoinToken) token = token_parse(text, NULL);
    g_autofree char *spelled = token ? token_format(token) : NULL;
    g_autoptr(PbJoinToken) again = token ? token_parse(spelled, NULL) : NULL;

    g_assert(pb_equal(token, again));
}

/* Anyone may offer a sealed token, and only the key makes one. */
static void read_sealed(GBytes *input)
{
    g_assert(!unseal(&(struct secret_key){ 0 }, &(struct seal_label){ "", "use", "name" },
                     g_bytes_get_data(input, NULL), g_bytes_get_size(input), NULL));
}

static const struct chain chain = { "cluster", "api.0" };

/* As its writer sealed it, under a key of zeros. */
static PbAuditSegment *true_segment(struct head *head)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    PbAuditRecord record = PB_INIT(AuditRecord);
    struct link_in_chain link;

    for (record.time_us = 1; record.time_us <= ENTRIES; record.time_us++)
        g_ptr_array_add(records, pb_pack(&record));
    g_autoptr(GBytes) sealed = batch_seal(&chain, &(struct head){ 0 }, HOUR, 1, records, &link);
    *head = link.head;
    return segment_parse(sealed);
}

static void check_unaltered(GBytes *input, const PbAuditBatch *truth)
{
    g_autoptr(PbAuditSegment) segment = segment_parse(input);
    const PbAuditBatch *batch = segment->batches[0];

    g_assert(segment->n_batches == 1 && batch->n_records == ENTRIES);
    for (size_t i = 0; i < ENTRIES; i++) {
        g_autoptr(PbAuditRecord) found = batch_record(batch, i);
        g_autoptr(PbAuditRecord) written = batch_record(truth, i);

        g_assert(pb_equal(found, written));
    }
}

/* It takes the true one's place in the store. Unless its entries are the same, that is a fault. */
static void read_segment(GBytes *input)
{
    static PbAuditSegment *truth;
    static struct head anchor;
    g_autofree char *key =
        archive_segment_key(&chain, HOUR, &(struct span){ 1, ENTRIES, 1, ENTRIES });
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);

    if (!truth) {
        g_autofree char *mark = archive_mark_key(&chain, GROUP_ALL, HOUR);

        truth = true_segment(&anchor);
        store_open(scratch_folder());
        g_free(scratch_file(mark, input));
    }
    g_free(scratch_file(key, input));
    g_assert(
        walk_chain(&(struct walk){ &chain, anchor, .budget = INT32_MAX, .faults = faults }, NULL));
    if (!faults->len)
        check_unaltered(input, truth->batches[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'h', read_hello },  { 'f', read_frames },  { 't', read_token },
        { 's', read_sealed }, { 'a', read_segment }, { 0 },
    };

    return decode_by_letter(decoders, data, size);
}
