/* The routes that make sandboxes. */
#include <string.h>

#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/describe.h"
#include "api/compat/e2b/rest/network.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

#define HOME_FOLDER "/home/user"
#define METADATA_MAX ((size_t)60 << 10)
#define HOST_MASK_MAX 255
#define FORKS_MAX 100

/* It borrows from the request. */
struct order {
    const char *template, *host_mask;
    uint32_t seconds;
    int internet, public, pauses, keeps_memory, wakes;
    json_t *metadata, *env, *network, *mounts;
};

static bool check_host_mask(const char *mask, GError **err)
{
    size_t good = strspn(mask, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-_:[]${}");

    return (!mask[good] && good <= HOST_MASK_MAX) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "maskRequestHost: give a host and perhaps a port, such as localhost:${PORT}");
}

static bool check_supported(const json_t *body, const json_t *network, GError **err)
{
    /* Even an empty one makes the client start a gateway. */
    if (json_is_object(json_object_get(body, "mcp")))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "mcp: Paddock has no MCP gateway in its sandboxes; start the server with a "
                    "command, and reach it by its port");
    return field_refuse(body, "iam", "to use a secret unseen, use `paddock grant add`", err) &&
           field_refuse(network, "httpsPorts", "serve plain HTTP inside the sandbox", err);
}

static bool read_order(const json_t *body, struct order *order, GError **err)
{
    json_t *resuming = NULL;

    if (!field_text(body, "templateID", &order->template, err) ||
        !field_count(body, "timeout", &order->seconds, err) ||
        !field_map(body, "metadata", &order->metadata, err) ||
        !field_map(body, "envVars", &order->env, err) ||
        !field_array(body, "volumeMounts", &order->mounts, err) ||
        !field_flag(body, "allow_internet_access", &order->internet, err) ||
        !field_object(body, "network", &order->network, err) ||
        !field_flag(order->network, "allowPublicTraffic", &order->public, err) ||
        !field_text(order->network, "maskRequestHost", &order->host_mask, err) ||
        !field_flag(body, "autoPause", &order->pauses, err) ||
        !field_flag(body, "autoPauseMemory", &order->keeps_memory, err) ||
        !field_object(body, "autoResume", &resuming, err) ||
        !field_flag(resuming, "enabled", &order->wakes, err))
        return false;
    if (!*order->template)
        return fail(err, CODE_INVALID_ARGUMENT, "templateID: give a template, such as \"base\"");
    return check_host_mask(order->host_mask, err) && check_supported(body, order->network, err);
}

static PbLease *lease_for(const struct order *order, GError **err)
{
    g_autofree char *metadata = order->metadata ? json_dumps(order->metadata, JSON_COMPACT) : NULL;
    const char *cold = order->pauses && !order->keeps_memory ? "yes" : NULL;

    if (metadata && strlen(metadata) > METADATA_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "metadata: use up to %zu KiB", METADATA_MAX >> 10);
        return NULL;
    }
    g_autoptr(json_t) lease =
        json_pack("{sI sb s{ss ss* ss* ss* ss* ss* ss*}}", "seconds", (json_int_t)order->seconds,
                  "pause", order->pauses, "notes", NOTE_TEMPLATE, order->template, NOTE_METADATA,
                  metadata, NOTE_HOST_MASK, *order->host_mask ? order->host_mask : NULL,
                  NOTE_PUBLIC, order->public ? "yes" : NULL, NOTE_WAKES,
                  order->wakes ? "yes" : NULL, NOTE_LAPSES_COLD, cold, NOTE_COLD, cold);

    return pb_from_json(PB_TYPE(Lease), lease, err);
}

/* Its idle timer is off, because its lease says when it is to rest. */
static PbCreateSandboxRequest *request_for(const struct order *order, const char *idempotency_key,
                                           GError **err)
{
    const char *template =
        g_str_equal(order->template, "code-interpreter-v1") ? "data" : order->template;
    g_autofree char *key = g_utf8_make_valid(idempotency_key, -1);
    g_autoptr(json_t) request =
        json_pack("{s{ss ss sO* sO*} s{ss} s{si} ss}", "settings", "template", template, "workdir",
                  HOME_FOLDER, "env", order->env, "volumes", order->mounts, "labels", E2B_LABEL,
                  E2B_LABEL_VALUE, "timers", "idleTimeoutSeconds", 0, "idempotencyKey", key);

    return pb_from_json(PB_TYPE(CreateSandboxRequest), request, err);
}

bool rest_create(struct rest_call *call, GError **err)
{
    struct order order = { "", "", E2B_TIMEOUT_SECONDS, UNSAID, .keeps_memory = true };

    if (!read_order(call->body, &order, err))
        return false;
    /* The clients of the old route say this whenever their user has said nothing. */
    if (!call->versioned && order.internet == true)
        order.internet = UNSAID;
    g_autoptr(PbCreateSandboxRequest) request =
        request_for(&order, http_header(call->exchange, "idempotency-key") ?: "", err);

    if (!request || !(request->lease = lease_for(&order, err)))
        return false;
    PbNetworkPolicy **policy = &request->settings->network;

    if (!(*policy = network_translate(order.network, order.internet, err)) ||
        (!(*policy)->mode && (*policy)->n_deny && !network_settle(call->key_hash, policy, err)))
        return false;
    g_autoptr(PbSandbox) made = inner_call(call->key_hash, METHOD_CREATE_SANDBOX, request, err);

    if (!made)
        return false;
    call->status = 201;
    call->reply = describe_handle(call->key_hash, made->id, request->lease);
    return true;
}

/* It borrows the notes, less what they said of the source's own pause. */
static PbLease lease_for_copies(PbLease *source, uint32_t seconds)
{
    PbLease lease = e2b_term(seconds);
    PbLeaseNotesEntry cold = PB_INIT(LeaseNotesEntry);

    cold.key = NOTE_COLD;
    cold.value = (char *)e2b_note(source, NOTE_LAPSES_COLD);
    for (size_t i = 0; i < source->n_notes; i++) {
        if (!g_str_equal(source->notes[i]->key, NOTE_COLD))
            continue;
        pb_free(source->notes[i]);
        source->notes[i] = pb_copy(&cold);
    }
    lease.pause = source->pause;
    lease.notes = source->notes;
    lease.n_notes = source->n_notes;
    return lease;
}

bool rest_fork(struct rest_call *call, GError **err)
{
    PbForkSandboxRequest request = PB_INIT(ForkSandboxRequest);
    uint32_t seconds = E2B_TIMEOUT_SECONDS;

    request.count = 1;
    if (!field_count(call->body, "count", &request.count, err) ||
        !field_count(call->body, "timeout", &seconds, err))
        return false;
    if (request.count < 1 || request.count > FORKS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "count: ask for 1 to %d copies", FORKS_MAX);
    g_autoptr(PbSandbox) source = e2b_find(call->key_hash, call->subject, err);

    if (!source)
        return false;
    PbLease lease = lease_for_copies(source->lease, seconds);

    request.sandbox = source->id;
    request.partial = true;
    request.lease = &lease;
    g_autoptr(PbForkSandboxResponse) made =
        inner_call(call->key_hash, METHOD_FORK_SANDBOX, &request, err);

    if (!made)
        return false;
    call->status = 201;
    call->reply = json_array();
    for (size_t i = 0; i < request.count; i++)
        json_array_append_new(
            call->reply, i < made->n_ids
                             ? json_pack("{so}", "sandbox",
                                         describe_handle(call->key_hash, made->ids[i], &lease))
                             : json_pack("{so}", "error", e2b_error_json(429, made->shortfall)));
    return true;
}
