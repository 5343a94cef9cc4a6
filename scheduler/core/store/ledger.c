#include "scheduler/core/store/ledger.h"

#include "scheduler/core/document.h"

struct share {
    uint64_t id; /* first, as the key */
    uint64_t size;
    unsigned owners;
};

struct ledger {
    GHashTable *owners; /* arrays from shares_of, by name */
    GHashTable *shares;
    uint64_t bytes;
};

static void ledger_free(void *ledger)
{
    struct ledger *self = ledger;

    g_hash_table_unref(self->owners);
    g_hash_table_unref(self->shares);
    g_free(self);
}

GHashTable *ledgers_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ledger_free);
}

static struct ledger *ledger_add(core *c, const char *tenant)
{
    struct ledger *self = g_new(struct ledger, 1);

    *self = (struct ledger){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    g_hash_table_insert(c->ledgers, g_strdup(tenant), self);
    return self;
}

/* Bytes that its parts do not account for are the state's own. */
static GArray *shares_of(const PbSavedState *state)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    struct share rest = { g_str_hash(state->digest), state->bytes };

    for (size_t i = 0; i < state->n_parts; i++) {
        struct share part = { state->parts[i]->id, state->parts[i]->size };

        g_array_append_val(shares, part);
        rest.size -= MIN(rest.size, part.size);
    }
    if (rest.size)
        g_array_append_val(shares, rest);
    return shares;
}

static void count(struct ledger *self, const GArray *shares, int change)
{
    for (unsigned i = 0; shares && i < shares->len; i++) {
        const struct share *given = &g_array_index(shares, struct share, i);
        struct share *known = g_hash_table_lookup(self->shares, given);

        if (!known) {
            g_hash_table_add(self->shares, known = g_memdup2(given, sizeof *given));
            self->bytes += known->size;
        }
        known->owners += change;
        if (!known->owners) {
            self->bytes -= known->size;
            g_hash_table_remove(self->shares, known);
        }
    }
}

void stored_set(core *c, const char *tenant, const char *owner, const PbSavedState *state)
{
    struct ledger *self = g_hash_table_lookup(c->ledgers, tenant);

    if (!self && !state)
        return;
    self = self ?: ledger_add(c, tenant);
    count(self, g_hash_table_lookup(self->owners, owner), -1);
    g_hash_table_remove(self->owners, owner);
    if (state) {
        GArray *shares = shares_of(state);

        count(self, shares, 1);
        g_hash_table_insert(self->owners, g_strdup(owner), shares);
    }
    if (!g_hash_table_size(self->owners))
        g_hash_table_remove(c->ledgers, tenant);
}

static const PbSavedState *state_in(const PbDocument *document)
{
    switch (document->body_case) {
    case PB_DOCUMENT_SNAPSHOT:
        return document->snapshot->state;
    case PB_DOCUMENT_VOLUME:
        return document->volume->state;
    default:
        return NULL;
    }
}

void stored_note_document(core *c, const PbDocument *document, bool present)
{
    g_autofree char *key = document_key(document);

    stored_set(c, document->tenant, key, present ? state_in(document) : NULL);
}

uint64_t stored_bytes(const core *c, const char *tenant)
{
    const struct ledger *self = g_hash_table_lookup(c->ledgers, tenant);

    return self ? self->bytes : 0;
}

static uint64_t bytes_with_owners(const core *c, const char *tenant, const PbSavedState *state,
                                  unsigned owners)
{
    const struct ledger *self = g_hash_table_lookup(c->ledgers, tenant);
    g_autoptr(GArray) shares = shares_of(state);
    uint64_t bytes = 0;

    for (unsigned i = 0; i < shares->len; i++) {
        const struct share *given = &g_array_index(shares, struct share, i);
        const struct share *known = self ? g_hash_table_lookup(self->shares, given) : NULL;

        bytes += (known ? known->owners : 0) == owners ? given->size : 0;
    }
    return bytes;
}

uint64_t stored_alone(const core *c, const char *tenant, const PbSavedState *counted)
{
    return bytes_with_owners(c, tenant, counted, 1);
}

bool stored_check(const core *c, const struct tenant *tenant, const PbSavedState *more,
                  GError **err)
{
    const double mib = 1 << 20;
    uint64_t limit_mib = tenant->record->quotas->stored_mib, held = stored_bytes(c, tenant->name);
    uint64_t added = more ? bytes_with_owners(c, tenant->name, more, 0) : 1;

    if (!limit_mib || !added || (double)(held + added) / mib <= (double)limit_mib)
        return true;
    g_autofree char *asked =
        more ? g_strdup_printf(" and %.1f MiB more asked for", (double)added / mib) : NULL;

    return fail(err, CODE_RESOURCE_EXHAUSTED,
                "tenant %s's quota on storage is %" G_GUINT64_FORMAT
                " MiB, with %.1f MiB taken%s; delete snapshots (`paddock snapshot prune`), volumes "
                "or paused sandboxes, or ask an operator to raise the quota",
                tenant->name, limit_mib, (double)held / mib, asked ?: "");
}
