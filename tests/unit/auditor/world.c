#include "tests/unit/auditor/world.h"

#include <ftw.h>
#include <stdio.h>

#include "common/store/store.h"

#define KEY_HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

struct world world;

/* So that each process founds a cluster of the same id. */
static void same_bytes(void *out, size_t size)
{
    memset(out, 7, size);
}

void world_enter(const char *folder)
{
    g_autofree char *store = g_build_filename(folder, "store", NULL);

    world = (struct world){ g_strdup(folder), core_new(same_bytes) };
    world.hour = hour_of(g_get_real_time());
    assert_true(core_found(world.core, "first", KEY_HASH, g_get_real_time(), NULL));
    world.auditor = (struct auditor){ { { 1 } },
                                      core_cluster_id(world.core),
                                      audit_first_hour(world.core, g_get_real_time()),
                                      PAGE_BUDGET };
    store_open(store);
}

int world_begin(void **state)
{
    g_autofree char *folder = g_dir_make_tmp("paddock-audit-XXXXXX", NULL);

    world_enter(folder);
    return 0;
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    return remove(path);
}

int world_end(void **state)
{
    audit_stop();
    int status = nftw(world.folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    core_free(world.core);
    g_free(world.folder);
    return status;
}

const char *in_store(const char *key)
{
    g_autofree char *path = g_build_filename(world.folder, "store", key, NULL);

    return g_intern_string(path);
}

static void *ask(enum method_id method, const void *request, GError **err)
{
    if (world.leaderless) {
        error_set(err, CODE_UNAVAILABLE, "no leader");
        return NULL;
    }
    if (method == METHOD_OPEN_CHAIN)
        return chain_open(world.core, &world.auditor.root, "node-n1",
                          ((const PbOpenChainRequest *)request)->chain, g_get_real_time(), err);
    world.anchorings++;
    return chain_anchor(world.core, "node-n1", request, err) ? pb_copy(&(PbNothing)PB_INIT(Nothing))
                                                             : NULL;
}

void writer_begin(uint64_t spool_max)
{
    static const identity node = { "an authority", .name = "n1" NODE_IDENTITY_SUFFIX };
    g_autofree char *spool = g_build_filename(world.folder, "spool", NULL);

    assert_true(audit_start(&(struct audit_config){ &node, spool, .spool_max = spool_max }, NULL));
    audit_link(ask);
}

struct scribe scribe_new(const char *name)
{
    return (struct scribe){ chain_derive(&world.auditor.root, world.auditor.cluster_id, name) };
}

static void anchor(const struct scribe *self, const struct link_in_chain *link)
{
    g_autofree char *writer = chain_writer(self->chain.name);
    g_autoptr(GArray) links = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *link), link, 1);
    g_autoptr(PbAnchorChainRequest) request =
        anchor_request(self->chain.name, links, &(unsigned){ 0 });

    if (!world.leaderless)
        chain_anchor(world.core, writer, request, NULL);
}

const char *scribe_ship(struct scribe *self, PbAuditRecord *records, size_t count)
{
    g_autoptr(GPtrArray) packed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    int64_t hour = hour_of(records->time_us);
    struct span span = { 0 };
    struct link_in_chain link;

    for (size_t i = 0; i < count; i++) {
        g_autofree char *all = archive_mark_key(&self->chain, GROUP_ALL, hour);
        g_autofree char *own = archive_mark_key(&self->chain, group_of(records[i].tenant), hour);

        g_ptr_array_add(packed, pb_pack(&records[i]));
        span_add(&span, self->head.sequence + 1 + i, records[i].time_us);
        assert_true(store_put(all, nothing, NULL) && store_put(own, nothing, NULL));
    }
    g_autoptr(GBytes) segment = batch_seal(&self->chain, &self->head, hour, 1, packed, &link);
    g_autofree char *key = archive_segment_key(&self->chain, hour, &span);
    assert_true(store_put(key, segment, NULL));
    self->head = link.head;
    anchor(self, &link);
    return g_intern_string(key);
}

const char *scribe_write(struct scribe *self, int64_t time_us, size_t count)
{
    g_autofree PbAuditRecord *records = g_new(PbAuditRecord, count);

    for (size_t i = 0; i < count; i++)
        records[i] =
            RECORD(time_us + (int64_t)i, PB_AUDIT_TYPE_COMMAND, "acme", .target = "rm -r x");
    return scribe_ship(self, records, count);
}

GPtrArray *search_all(struct reader reader, PbListAuditRequest request, bool *damaged)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(pb_free);
    g_autofree char *token = g_strdup("");

    do {
        g_autoptr(GError) error = NULL;

        request.page_token = token;
        g_autoptr(PbListAuditResponse) page =
            auditor_search(&world.auditor, reader, &request, &error);
        assert_no_error(error);
        assert_true(damaged || !page->damaged);
        assert_true(!request.page_size || page->n_entries <= request.page_size);
        assert_true(!*token || !g_str_equal(token, page->next_page_token));
        if (damaged)
            *damaged |= page->damaged;
        for (size_t i = 0; i < page->n_entries; i++)
            g_ptr_array_add(entries, pb_copy(page->entries[i]));
        g_free(token);
        token = g_strdup(page->next_page_token);
    } while (*token);
    return entries;
}

GPtrArray *everything(void)
{
    return search_all((struct reader){ "" }, (PbListAuditRequest)PB_INIT(ListAuditRequest), NULL);
}

struct verdict verify_all(void)
{
    g_autoptr(GHashTable) anchors = anchors_copy(world.core, g_get_real_time());
    g_autoptr(GString) faults = g_string_new(NULL);
    g_autofree char *token = g_strdup("");
    struct verdict verdict = { 0 };

    do {
        g_autoptr(GError) error = NULL;
        g_autoptr(PbVerifyAuditResponse) page =
            auditor_verify(&world.auditor, anchors, token, &error);

        assert_no_error(error);
        for (size_t i = 0; i < page->n_chains; i++) {
            const PbAuditChain *chain = page->chains[i];

            verdict.chains++;
            verdict.entries += chain->entries;
            verdict.unanchored += chain->unanchored;
            verdict.expired += chain->expired;
            for (size_t n = 0; n < chain->n_faults; n++)
                g_string_append_printf(faults, "%s%s", faults->len ? "; " : "", chain->faults[n]);
        }
        g_free(token);
        token = g_strdup(page->next_page_token);
    } while (*token);
    verdict.faults = g_intern_string(faults->str);
    return verdict;
}
