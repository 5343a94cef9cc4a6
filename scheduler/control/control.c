#include "common/daemon/log.h"
#include "common/pki/certificate.h"
#include "scheduler/control/state.h"

#define RECORD_VERSION 1
#define SYNC_LIMIT_MS 10000

struct control control;

struct served {
    struct asker from;
    uint64_t id;
    const struct method *method;
    GBytes *body;
    char request_id[REQUEST_ID_MAX + 1];
    fiber *fiber;
};

static GQueue serving;
static struct waitq call_ended;

#define OWN(id, name, Request, Response) [id] = true,
static const bool is_own[METHOD_COUNT] = { SHELL_METHODS(OWN, LINKS_CARRY_NO_STREAMS) };

static GBytes *answer(const struct served *call, GError **err)
{
    scoped_pb void *request = pb_unpack(call->method->request, call->body, err);

    if (!request)
        return NULL;
    DISPATCH_SHELL_UNARY(call->method->id, serve, &call->from, request, err);
    g_assert_not_reached();
}

void control_init(const struct control_config *config)
{
    control.config = config;
    control.authority = certificate_fingerprint(config->authority->certificate, NULL);
    control.records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pb_free);
    schedule_start();
}

void control_reset(void)
{
    g_hash_table_remove_all(control.records);
}

bool control_owns(const char *key)
{
    return g_str_has_prefix(key, CONTROL_PREFIX);
}

PbControlRecord *control_parse(const char *key, GBytes *value, GError **err)
{
    g_autoptr(PbControlRecord) record = pb_unpack(PB_TYPE(ControlRecord), value, NULL);

    if (record && record->version == RECORD_VERSION)
        return g_steal_pointer(&record);
    fail(err, CODE_DATA_LOSS, "the record %s is damaged, or is from a newer release of Paddock",
         key);
    return NULL;
}

bool control_load(const char *key, GBytes *value, GError **err)
{
    PbControlRecord *record = value ? control_parse(key, value, err) : NULL;

    if (record)
        g_hash_table_insert(control.records, g_strdup(key), record);
    else
        g_hash_table_remove(control.records, key);
    return record || !value;
}

const PbControlRecord *control_find(const char *key, int kind)
{
    const PbControlRecord *record = g_hash_table_lookup(control.records, key);

    return record && (int)record->kind_case == kind ? record : NULL;
}

void control_store(const char *key, PbControlRecord *record)
{
    if (record)
        record->version = RECORD_VERSION;
    g_autoptr(GBytes) value = record ? pb_pack(record) : NULL;

    writer_put(control.lent.writer, key, value);
    control_load(key, value, NULL);
}

bool control_sync(GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(SYNC_LIMIT_MS);

    return writer_sync(control.lent.writer, NULL) ||
           fail(err, CODE_UNAVAILABLE,
                "changes cannot be saved just now; try again, and if this lasts, check etcd");
}

PbTimestamp timestamp_at(int64_t us)
{
    PbTimestamp stamp = PB_INIT(Timestamp);

    stamp.seconds = us / G_USEC_PER_SEC;
    return stamp;
}

const PbRestoreRecord *last_restore(void)
{
    const PbControlRecord *record = control_find(RESTORE_KEY, PB_CONTROL_RECORD_RESTORE);

    return record ? record->restore : NULL;
}

uint64_t control_term(void)
{
    return control.lent.reign->term + (last_restore() ? last_restore()->term_base : 0);
}

bool control_is_restoring(void)
{
    return control.restoring;
}

bool control_wants_new_reign(void)
{
    return now_ms() >= control.resign_at_ms;
}

void control_lead(const struct control_reign *lent)
{
    control.lent = *lent;
    control.leading = true;
    control.resign_at_ms = NO_DEADLINE;
    control.restoring = last_restore() && !last_restore()->finished;
    if (control.restoring)
        log_warning("a restore was interrupted; run `paddock cluster restore` again");
}

void control_step_down(void)
{
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);

    control.leading = false;
    for (const GList *each = serving.head; each; each = each->next)
        fiber_cancel(((struct served *)each->data)->fiber);
    while (serving.length)
        waitq_wait(&call_ended, NULL);
    restore_abandon();
}

/* The API server's cache may be behind, as when the call waited there for a link. */
static bool check_key(const struct served *call, GError **err)
{
    return !call->method->role || core_authorize(control.lent.core, call->from.caller->key_id,
                                                 call->method->role, g_get_real_time(), err);
}

static void serve(void *arg)
{
    g_autofree struct served *call = arg;
    g_autoptr(GError) error = NULL;

    fiber_set_request_id(call->request_id);
    g_autoptr(GBytes) reply =
        fiber_check(&error) && check_key(call, &error) ? answer(call, &error) : NULL;
    hub_answer(control.lent.hub, call->from.peer.id, call->id, reply, error);
    hub_peer_clear(&call->from.peer);
    pb_free(call->from.caller);
    g_bytes_unref(call->body);
    g_queue_remove(&serving, call);
    waitq_wake(&call_ended);
}

static bool check_not_restoring(enum method_id method, GError **err)
{
    return !control.restoring || method == METHOD_GREET || method == METHOD_AUTHENTICATE ||
           method == METHOD_RESTORE_CLUSTER || method == METHOD_RENEW_CERTIFICATE ||
           fail(err, CODE_UNAVAILABLE,
                "the cluster is being restored; try again, and if this lasts, run "
                "`paddock cluster restore` again");
}

bool control_take(const struct hub_peer *peer, uint64_t id, const struct link_call *call)
{
    static const PbCaller nobody = PB_INIT(Caller);
    g_autoptr(GError) error = NULL;

    if (!check_not_restoring(call->method->id, &error)) {
        hub_answer(control.lent.hub, peer->id, id, NULL, error);
        return true;
    }
    if (!is_own[call->method->id])
        return false;
    struct served *served = g_new(struct served, 1);
    *served = (struct served){ { hub_peer_copy(peer), pb_copy(call->caller ?: &nobody) },
                               id,
                               call->method,
                               g_bytes_ref(call->body) };
    g_strlcpy(served->request_id, call->request_id, sizeof served->request_id);
    served->fiber = fiber_go(serve, served);
    g_queue_push_tail(&serving, served);
    return true;
}
