#include "scheduler/core/snapshots/taking.h"

#include "common/templates/names.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/snapshots/capture.h"
#include "scheduler/core/snapshots/retention.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/templates/choice.h"
#include "scheduler/core/tenants/tenant.h"

#define NOTE_BYTES_MAX 4096
/* A tenant's records, which etcd holds. An ordinary one is about 600 bytes. */
#define SHELF_MIB_MAX 64
#define NAME_DIGITS 12

struct taking {
    char *key, *tenant, *name;
    int64_t tenant_created_us;
    call *first;
    GQueue tries;  /* of that call, itself included: they share its outcome */
    GQueue rivals; /* other calls for the name, served again afterwards */
};

static void taking_free(void *taking)
{
    struct taking *self = taking;

    g_queue_clear_full(&self->tries, call_unref);
    g_queue_clear_full(&self->rivals, call_unref);
    call_unref(self->first);
    g_free(self->key);
    g_free(self->tenant);
    g_free(self->name);
    g_free(self);
}

GHashTable *takings_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, taking_free);
}

static struct taking *taking_of(const core *c, const char *tenant, const char *name)
{
    g_autofree char *key = g_strconcat(tenant, "/", name, NULL);

    return g_hash_table_lookup(c->takings, key);
}

bool taking_check_free(const core *c, const char *tenant, const char *name, GError **err)
{
    return (!document_find(c, tenant, PB_DOCUMENT_SNAPSHOT, name) && !taking_of(c, tenant, name)) ||
           fail(err, CODE_ALREADY_EXISTS,
                "the name %s is taken by a snapshot; choose another, or delete that one first",
                name);
}

static bool reply_with_snapshot(core *c, call *to, const PbDocument *document)
{
    g_autoptr(PbSnapshot) reply = snapshot_describe(c, document);

    return reply_when_stored(c, to, reply);
}

static bool shelve(core *c, struct taking *self, PbSnapshotRecord *record, GError **err)
{
    const struct tenant *tenant = g_hash_table_lookup(c->tenants, self->tenant);

    if (!tenant || tenant->record->created_us != self->tenant_created_us)
        return fail(err, CODE_ABORTED, "its tenant was deleted meanwhile");
    if (!tenant_check_living(tenant, err) || !check_store(c, err) ||
        !stored_check(c, tenant, record->state, err))
        return false;
    record->note = ((const PbCreateSnapshotRequest *)self->first->request)->note;
    record->call_id = self->first->call_id;
    store_document(c, DOCUMENT(self->tenant, self->name, SNAPSHOT, snapshot, record));

    const PbDocument *stored = document_find(c, self->tenant, PB_DOCUMENT_SNAPSHOT, self->name);
    snapshot_announce(c, stored, PB_EVENT_TYPE_SNAPSHOT_CREATED, self->first->key_id);
    for (const GList *each = self->tries.head; each; each = each->next)
        reply_with_snapshot(c, each->data, stored);
    retention_trim(c, tenant, record->sandbox_id);
    return true;
}

static void on_captured(core *c, void *arg, PbSnapshotRecord *record, const GError *error)
{
    g_autoptr(GError) failure = error ? g_error_copy(error) : NULL;
    struct taking *self = arg;

    if (failure || !shelve(c, self, record, &failure)) {
        fail_within(&failure, "snapshot %s was not made: ", self->name);
        calls_fail(c, &self->tries, failure);
    }
    calls_resume(c, &self->rivals);
    g_hash_table_remove(c->takings, self->key);
}

/* From the call's id, so that each try gives the same. */
static char *choose_name(const core *c, const call *from)
{
    if (!*from->call_id)
        return new_id(c, "snap-", NAME_DIGITS / 2);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, from->call_id, -1);

    return g_strdup_printf("snap-%.*s", NAME_DIGITS, hash);
}

/* A snapshot works as a template, so the two share their names. */
static bool check_name(const core *c, const call *from, const char *name, GError **err)
{
    struct resolution template;

    if (g_str_equal(name, AUTO_TEMPLATE) || template_resolve(c, from, name, &template, NULL) ||
        (from->key->role < PB_ROLE_ADMIN &&
         g_str_equal(name, from->tenant->record->default_settings->template_)))
        return fail(err, CODE_ALREADY_EXISTS, "the name %s is taken by a template; choose another",
                    name);
    return true;
}

static bool check_note(const char *text, GError **err)
{
    return (strlen(text) <= NOTE_BYTES_MAX && g_utf8_validate(text, -1, NULL)) ||
           fail(err, CODE_INVALID_ARGUMENT, "note: use up to %d bytes of UTF-8 text",
                NOTE_BYTES_MAX);
}

static bool check_room(const core *c, const struct tenant *tenant, GError **err)
{
    const struct shelf *shelf = shelf_of(c, tenant->name);

    if (shelf && shelf->weight >> 20 >= SHELF_MIB_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the records of this tenant's %d snapshots have reached the limit of %d MiB; "
                    "delete some with `paddock snapshot prune`",
                    g_tree_nnodes(shelf->by_age), SHELF_MIB_MAX);
    return stored_check(c, tenant, NULL, err);
}

static bool is_same_call(const call *from, const char *call_id)
{
    return *call_id && g_str_equal(from->call_id, call_id);
}

static void begin(core *c, call *from, const struct sandbox *sandbox, const char *name,
                  bool disk_only)
{
    struct taking *self = g_new(struct taking, 1);

    *self = (struct taking){ g_strconcat(from->tenant->name, "/", name, NULL),
                             g_strdup(from->tenant->name), g_strdup(name),
                             from->tenant->record->created_us, call_ref(from) };
    call_wait(&self->tries, from);
    g_hash_table_insert(c->takings, self->key, self);
    capture_begin(c, from, sandbox, (struct capture_wish){ disk_only, true, on_captured, self });
}

bool handle_create_snapshot(core *c, call *from, const PbCreateSnapshotRequest *request,
                            GError **err)
{
    g_autofree char *name = *request->name ? g_strdup(request->name) : choose_name(c, from);
    const char *tenant = from->tenant->name;
    struct sandbox *sandbox = NULL;

    if (!name_check("snapshot", name, err) || !check_note(request->note, err))
        return false;
    const PbDocument *made = document_find(c, tenant, PB_DOCUMENT_SNAPSHOT, name);
    struct taking *under_way = taking_of(c, tenant, name);

    if (made && is_same_call(from, made->snapshot->call_id))
        return check_store(c, err) && reply_with_snapshot(c, from, made);
    if (under_way)
        return call_wait(is_same_call(from, under_way->first->call_id) ? &under_way->tries
                                                                       : &under_way->rivals,
                         from);
    if (!taking_check_free(c, tenant, name, err) || !check_name(c, from, name, err) ||
        !check_room(c, from->tenant, err))
        return false;
    if (!sandbox_find(c, from, request->sandbox) && sandbox_find(c, from, name))
        return fail(err, CODE_NOT_FOUND,
                    "there is no sandbox %.80s, but there is a sandbox %s; the snapshot's name "
                    "comes first, and --name says which sandbox",
                    request->sandbox, name);
    if (!capture_find(c, from, request->sandbox, &sandbox, err))
        return false;
    if (sandbox)
        begin(c, from, sandbox, name, request->disk_only);
    return true;
}
