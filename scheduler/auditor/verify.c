#include "common/audit/archive.h"
#include "common/audit/walk.h"
#include "common/base/text.h"
#include "common/store/store.h"
#include "scheduler/auditor/auditor.h"
#include "scheduler/core/reply.h"

#define CHAINS_PER_PAGE 500

/* A page token is this in base64, a space and a chain's name. */
struct bookmark {
    struct head at;
    uint64_t shaken;
};

static bool read_token(const char *token, struct bookmark *mark, const char **chain, GError **err)
{
    const char *space = strchr(token, ' ');
    g_autofree char *encoded = g_strndup(token, space ? space - token : 0);
    size_t size;
    g_autofree uint8_t *decoded = g_base64_decode(encoded, &size);

    *chain = space ? space + 1 : "";
    if (size == sizeof *mark)
        memcpy(mark, decoded, size);
    return !*token || size == sizeof *mark ||
           fail(err, CODE_INVALID_ARGUMENT, "page_token is not from the page before");
}

static char *token_for(const char *chain, struct bookmark mark)
{
    g_autofree char *encoded = g_base64_encode((const uint8_t *)&mark, sizeof mark);

    return g_strconcat(encoded, " ", chain, NULL);
}

/* Those in the store and those with an anchor, in order, from `first` on. */
static GPtrArray *list_chains(const struct auditor *self, GHashTable *anchors, const char *first,
                              GError **err)
{
    g_autofree char *folder = archive_chain_key(self->cluster_id, NULL);
    g_auto(GStrv) stored = store_list(folder, err);
    GHashTableIter each;

    if (!stored)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (char **name = stored; *name; name++) {
        g_autofree char *writer = chain_writer(*name);

        if (writer && strcmp(*name, first) >= 0 && !g_hash_table_contains(anchors, *name))
            g_ptr_array_add(names, g_strdup(*name));
    }
    g_hash_table_iter_init(&each, anchors);
    for (char *name; g_hash_table_iter_next(&each, (void **)&name, NULL);)
        if (strcmp(name, first) >= 0)
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

/* They may have expired since they were copied. */
static struct anchorage anchorage_of(const struct auditor *self, GHashTable *anchors,
                                     const char *chain)
{
    const struct anchorage *found = g_hash_table_lookup(anchors, chain);
    struct anchorage live = { 0 };

    if (found && found->anchor.hour >= self->first_hour)
        live.anchor = found->anchor;
    if (found && found->landmark.hour >= self->first_hour)
        live.landmark = found->landmark;
    return live;
}

static PbAuditChain *describe(const struct walk *walk)
{
    PbAuditChain report = PB_INIT(AuditChain);

    report.name = (char *)walk->chain->name;
    report.entries = walk->entries;
    report.unanchored = walk->unanchored;
    report.expired = walk->expired;
    LIST_LEND(&report, faults, walk->faults);
    return pb_copy(&report);
}

PbVerifyAuditResponse *auditor_verify(const struct auditor *self, GHashTable *anchors,
                                      const char *page_token, GError **err)
{
    struct bookmark mark = { 0 };
    const char *first;
    g_autoptr(GPtrArray) names =
        read_token(page_token, &mark, &first, err) ? list_chains(self, anchors, first, err) : NULL;
    g_autoptr(GPtrArray) reports = g_ptr_array_new_with_free_func(pb_free);
    PbVerifyAuditResponse reply = PB_INIT(VerifyAuditResponse);
    g_autofree char *next = NULL;
    int64_t budget = self->budget;

    for (unsigned i = 0; names && i < names->len && !next; i++) {
        struct chain chain = chain_derive(&self->root, self->cluster_id, names->pdata[i]);
        struct anchorage fixed = anchorage_of(self, anchors, chain.name);
        struct bookmark from = g_str_equal(chain.name, first) ? mark : (struct bookmark){ 0 };
        g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
        struct walk walk = { &chain,           fixed.anchor,
                             self->first_hour, from.at,
                             from.shaken,      i < CHAINS_PER_PAGE ? budget : 0,
                             .faults = faults, .landmark = fixed.landmark };

        if (!walk_chain(&walk, err))
            return NULL;
        if (walk.entries || faults->len)
            g_ptr_array_add(reports, describe(&walk));
        if (!walk.finished)
            next = token_for(chain.name, (struct bookmark){ walk.at, walk.shaken });
        budget = walk.budget;
    }
    LIST_LEND(&reply, chains, reports);
    reply.next_page_token = next ?: "";
    return names ? pb_copy(&reply) : NULL;
}

GPtrArray *auditor_find_unanchored(const struct auditor *self, GHashTable *anchors, GError **err)
{
    g_autoptr(GPtrArray) names = list_chains(self, anchors, "", err);
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(pb_free);

    for (unsigned i = 0; names && i < names->len; i++) {
        struct chain chain = chain_derive(&self->root, self->cluster_id, names->pdata[i]);
        g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(struct link_in_chain));
        struct walk walk = { &chain,
                             .first_hour = self->first_hour,
                             .at = anchorage_of(self, anchors, chain.name).anchor,
                             .budget = self->budget,
                             .faults = faults,
                             .links = links };

        if (walk_chain(&walk, NULL) && links->len && !faults->len)
            g_ptr_array_add(requests, anchor_request(chain.name, links, &(unsigned){ 0 }));
    }
    return names ? g_steal_pointer(&requests) : NULL;
}
