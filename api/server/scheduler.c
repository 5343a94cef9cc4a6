#include "api/server/scheduler.h"

#include "common/audit/audit.h"
#include "common/base/random.h"
#include "common/daemon/daemon.h"
#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"

#define ATTEMPTS_MAX 5
#define CALL_ID_BYTES 16
/* The scheduler works on one request at a time, for every tenant, and keeps those that wait. */
#define REQUEST_BYTES_MAX ((size_t)256 << 10)

static struct {
    struct scheduler_config config;
    struct uplink *link;
    uint64_t link_number;
    uint32_t trust_ms;
    struct waitq linked;
} scheduler;

static struct metric link_up = { METRIC_GAUGE, "paddock_api_link_up",
                                 "1 while linked to the leading scheduler." };
static struct metric trusted = { METRIC_GAUGE, "paddock_api_cache_trusted",
                                 "1 while cached keys and routes may be used." };
static struct metric retries = { METRIC_COUNTER, "paddock_api_scheduler_retries_total",
                                 "Calls sent again because the link broke." };

static void read_metrics(void *arg)
{
    metric_set(&link_up, uplink_is_up(scheduler.link));
    metric_set(&trusted, scheduler_is_trusted());
    metric_add(&retries, 0);
}

static void *ask_for_audit(enum method_id method, const void *request, GError **err)
{
    return uplink_call_pb(scheduler.link, method, NULL, request, err);
}

static bool on_linked(const char *cluster_id, uint64_t term, void *arg, GError **err)
{
    g_autoptr(PbGreeting) greeting =
        uplink_call_pb(scheduler.link, METHOD_GREET, NULL, &(PbNothing)PB_INIT(Nothing), err);

    if (!greeting)
        return false;
    scheduler.link_number++;
    scheduler.trust_ms = greeting->trust_ms;
    scheduler.config.linked();
    audit_link(ask_for_audit);
    waitq_wake(&scheduler.linked);
    daemon_ready();
    return true;
}

bool scheduler_start(const struct scheduler_config *config, GError **err)
{
    scheduler.config = *config;
    scheduler.link = uplink_start(&(struct uplink_config){ config->urls, config->identity,
                                                           on_linked, .serve = config->serve },
                                  err);
    if (!scheduler.link)
        return false;
    uplink_renew(scheduler.link, config->identity);
    metrics_on_scrape(read_metrics, NULL);
    return true;
}

bool scheduler_is_trusted(void)
{
    return now_ms() - uplink_last_heard(scheduler.link) < scheduler.trust_ms;
}

bool scheduler_check(GError **err)
{
    return uplink_is_up(scheduler.link) ||
           fail(err, CODE_UNAVAILABLE, "no link to a leading scheduler");
}

/* Takes the time spent from *patience_ms. If no link comes, the call that follows says why. */
static bool await_link(int64_t *patience_ms)
{
    if (uplink_is_up(scheduler.link))
        return true;
    int64_t end = now_ms() + *patience_ms;
    g_auto(fiber_scope) limit = fiber_limit(*patience_ms);

    while (!uplink_is_up(scheduler.link))
        if (!waitq_wait(&scheduler.linked, NULL))
            return false;
    *patience_ms = end - now_ms();
    return true;
}

/* The request, with the time that has passed taken from its wait_seconds, if it has any. */
static GBytes *with_wait_left(enum method_id method, GBytes *request, int64_t passed_ms)
{
    const ProtobufCMessageDescriptor *type = methods[method].request;
    const ProtobufCFieldDescriptor *field =
        passed_ms > 1 ? protobuf_c_message_descriptor_get_field_by_name(type, "wait_seconds")
                      : NULL;
    void *message = field ? pb_unpack(type, request, NULL) : NULL;

    if (!message)
        return g_bytes_ref(request);
    double *seconds = &G_STRUCT_MEMBER(double, message, field->offset);
    if (*seconds > 0)
        *seconds = MAX(*seconds - (double)passed_ms / 1000, 0);
    GBytes *shortened = pb_pack(message);
    pb_free(message);
    return shortened;
}

/* One call, over however many tries. */
struct call {
    enum method_id method;
    PbCaller caller;
    GBytes *request;
    int64_t began;
    int64_t first_sent;
    int64_t patience_ms;
    int sent;
};

/* Sets *broke if it was sent and its link was lost. */
static GBytes *try_once(struct call *call, bool *broke, GError **err)
{
    bool linked = await_link(&call->patience_ms);
    uint64_t link_number = scheduler.link_number;
    int64_t now = now_ms();
    g_autoptr(GBytes) request = with_wait_left(call->method, call->request, now - call->began);

    if (call->sent == 0)
        call->first_sent = now;
    else
        call->caller.retry_after_ms = CLAMP(now - call->first_sent, 1, UINT32_MAX);
    if (linked && call->sent++ > 0)
        metric_add(&retries, 1);
    GBytes *reply = uplink_call(scheduler.link, call->method, &call->caller, request, err);
    *broke = linked && error_code(*err) == CODE_UNAVAILABLE &&
             (!uplink_is_up(scheduler.link) || scheduler.link_number != link_number);
    return reply;
}

static bool check_size(enum method_id method, GBytes *request, GError **err)
{
    return g_bytes_get_size(request) <= REQUEST_BYTES_MAX || method == METHOD_RESTORE_CLUSTER ||
           fail(err, CODE_INVALID_ARGUMENT,
                "this request's names, session, settings and labels come to %zu bytes, and the "
                "limit is %zu KiB; keep large values in files",
                g_bytes_get_size(request), REQUEST_BYTES_MAX >> 10);
}

GBytes *scheduler_call(enum method_id method, const PbCaller *caller, GBytes *request, GError **err)
{
    if (!check_size(method, request, err))
        return NULL;
    g_autofree char *call_id = random_id("", CALL_ID_BYTES);
    struct call call = { method, caller ? *caller : (PbCaller)PB_INIT(Caller), request, now_ms(),
                         .patience_ms = SCHEDULER_WAIT_MS };
    g_autoptr(GError) error = NULL;
    bool broke = true;

    call.caller.call_id = call_id;
    while (broke && call.sent < ATTEMPTS_MAX) {
        g_clear_error(&error);
        GBytes *reply = try_once(&call, &broke, &error);

        if (reply)
            return reply;
    }
    bool unanswered = broke || (call.sent > 0 && !uplink_is_up(scheduler.link));
    if (unanswered && *methods[method].audit)
        fail_within(&error, "the change may have been made, but ");
    g_propagate_error(err, g_steal_pointer(&error));
    return NULL;
}

void *scheduler_call_pb(enum method_id method, const PbCaller *caller, const void *request,
                        GError **err)
{
    g_autoptr(GBytes) packed = pb_pack(request);
    g_autoptr(GBytes) reply = scheduler_call(method, caller, packed, err);

    return reply ? pb_unpack(methods[method].response, reply, err) : NULL;
}
