/*
 * No server keeps a session. Its id and the URL's options give its sandbox's name, so any server
 * finds that. A cancellation that reaches the wrong server is left in a label of the sandbox.
 */
#include "api/compat/mcp/endpoint.h"

#include "api/compat/mcp/ended.h"
#include "api/compat/mcp/options.h"
#include "api/harness/arguments.h"
#include "api/harness/mcp/protocol.h"
#include "api/server/admission.h"
#include "api/server/inner.h"
#include "api/server/keys.h"
#include "common/base/random.h"
#include "common/http/body.h"
#include "common/rpc/aside.h"
#include "common/rpc/connect.h"

#define SESSION_HEADER "mcp-session-id"
#define BODY_MAX (MESSAGE_MAX - ((size_t)1 << 20))
#define BODY_MS 120000
#define LOOK_MS 1000

struct visit {
    struct mcp_link link;
    http_exchange *http;
    char *key_hash;
    char *sandbox; /* its name */
    bool streaming;
};

static bool refuse(http_exchange *http, int status, const GError *error)
{
    g_autoptr(json_t) refusal = mcp_refusal(error);
    g_autofree char *text = json_dumps(refusal, JSON_COMPACT);
    const char *const *more = status == 401 ? (const char *[]){ "www-authenticate", "Bearer", NULL }
                              : status == 405 ? (const char *[]){ "allow", "POST, DELETE", NULL }
                                              : NULL;

    http_answer(http, status, "application/json", more, text, strlen(text));
    return false;
}

static bool refuse_with(http_exchange *http, int status, const char *message)
{
    g_autoptr(GError) error = NULL;

    fail(&error, CODE_FAILED_PRECONDITION, "%s", message);
    return refuse(http, status, error);
}

static bool refuse_for(http_exchange *http, const GError *error)
{
    error = http_cause(http, error);
    return refuse(http, connect_http_status(error), error);
}

/* NULL is a comment, which keeps a proxy from taking the stream for idle. */
static bool send_event(struct visit *self, const json_t *message)
{
    g_autofree char *text = message ? json_dumps(message, JSON_COMPACT) : NULL;
    g_autofree char *event = text ? g_strconcat("data: ", text, "\n\n", NULL) : g_strdup(":\n\n");

    if (!self->streaming)
        http_respond(self->http, 200,
                     (const char *[]){ "content-type", "text/event-stream", "cache-control",
                                       "no-cache", "x-accel-buffering", "no", NULL },
                     true);
    self->streaming = true;
    return http_send(self->http, event, strlen(event), NULL);
}

/* A few labels take turns, so that calls which are cancelled together seldom share one. */
static char *label_for(const char *call)
{
    return g_strdup_printf("mcp/cancelled-%c", *call);
}

static void cancel_elsewhere(struct mcp_link *link, const char *call)
{
    const struct visit *self = (struct visit *)link;
    PbUpdateSandboxRequestLabelsEntry label = PB_INIT(UpdateSandboxRequestLabelsEntry);
    PbUpdateSandboxRequest request = PB_INIT(UpdateSandboxRequest);
    g_autofree char *key = label_for(call);

    label.key = key;
    label.value = (char *)call;
    request.sandbox = self->sandbox;
    request.labels = (PbUpdateSandboxRequestLabelsEntry *[]){ &label };
    request.n_labels = 1;
    pb_free(inner_call(self->key_hash, METHOD_UPDATE_SANDBOX, &request, NULL));
}

static bool was_cancelled_elsewhere(const struct visit *self, const char *call)
{
    g_auto(fiber_scope) limit = fiber_limit(LOOK_MS);
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = self->sandbox;
    g_autoptr(PbSandbox) sandbox = inner_call(self->key_hash, METHOD_GET_SANDBOX, &request, NULL);
    for (size_t i = 0; sandbox && i < sandbox->n_labels; i++)
        if (g_str_equal(sandbox->labels[i]->value, call))
            return true;
    return false;
}

static bool pulse(struct mcp_link *link, const char *call, const json_t *progress)
{
    struct visit *self = (struct visit *)link;

    return send_event(self, progress) && !was_cancelled_elsewhere(self, call);
}

static void answer(struct visit *self, const json_t *reply, const char *new_session)
{
    if (self->streaming) {
        send_event(self, reply);
        http_end(self->http, NULL);
    } else if (reply) {
        g_autofree char *text = json_dumps(reply, JSON_COMPACT);

        http_answer(self->http, json_is_null(json_object_get(reply, "id")) ? 400 : 200,
                    "application/json",
                    (const char *[]){ new_session ? SESSION_HEADER : NULL, new_session, NULL },
                    text, strlen(text));
    } else {
        http_respond(self->http, 202, (const char *[]){ NULL }, false);
    }
}

struct reading {
    GBytes *body;
    json_t *message;
};

static bool parse(void *arg, GError **err)
{
    struct reading *self = arg;

    return (self->message = json_from_text(self->body, err));
}

static json_t *read_message(http_exchange *http, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(BODY_MS);
    g_autoptr(GBytes) body = http_read_all(http, BODY_MAX, err);
    struct reading reading = { body };

    return body && run_aside(g_bytes_get_size(body), parse, &reading, err) ? reading.message : NULL;
}

static void post(struct visit *self, bool placed)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) message = read_message(self->http, &error);
    bool begins = g_str_equal(argument_text(message, "method"), "initialize");
    g_autofree char *new_session = begins ? random_id("", 16) : NULL;

    if (http_cause(self->http, error) != error) {
        refuse_for(self->http, error);
    } else if (!message) {
        refuse(self->http, error_code(error) == CODE_RESOURCE_EXHAUSTED ? 413 : 400, error);
    } else if (!begins && !placed) {
        refuse_with(self->http, 400,
                    "send the Mcp-Session-Id that initialize gave, or put name=SANDBOX in the URL");
    } else {
        g_autoptr(json_t) reply = mcp_answer(&self->link, message);

        answer(self, reply, new_session);
    }
}

static void end_session(const struct visit *self)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (!stall_leave(self->link.stall, notes, &error)) {
        refuse_for(self->http, error);
        return;
    }
    ended_note(self->link.session);
    http_respond(self->http, 204, (const char *[]){ NULL }, false);
}

/* Other options lead to another sandbox. */
static char *name_sandbox(const char *session, const PbCreateSandboxRequest *wanted)
{
    g_autoptr(GBytes) options = pb_pack(wanted);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, options);
    g_autofree char *all = g_strconcat(digest, session, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);

    return g_strdup_printf("mcp-%.24s", hash);
}

static void visit(http_exchange *http, char *key_hash, const PbCaller *caller,
                  const PbCreateSandboxRequest *options)
{
    const char *given = http_header(http, SESSION_HEADER) ?: "";
    /* Without a session, requests' ids tell no calls apart. */
    g_autofree char *session =
        *given ? g_strconcat(caller->key_id, " ", given, NULL) : random_id("", 16);
    g_autofree char *name = *options->name ? g_strdup(options->name) : name_sandbox(given, options);
    PbCreateSandboxRequest wanted = *options;

    wanted.name = name;
    g_autoptr(stall) where =
        stall_new(&(struct stall_plan){ inner_peer(key_hash), &wanted, !*options->name });
    struct visit self = { { where, session, pulse, cancel_elsewhere }, http, key_hash, name };
    if (ended_has(session))
        refuse_with(http, 404, "the session has ended; initialize another, without its id");
    else if (g_str_equal(http_header(http, ":method"), "POST"))
        post(&self, *given || *options->name);
    else if (*given)
        end_session(&self);
    else
        refuse_with(http, 400, "send the Mcp-Session-Id of the session that is to end");
}

static bool is_from_another_site(const http_exchange *http)
{
    const char *origin = http_header(http, "origin");
    const char *host = http_header(http, ":authority") ?: http_header(http, "host");
    const char *site = origin ? strstr(origin, "://") : NULL;

    return origin && (!site || !host || g_ascii_strcasecmp(site + 3, host) != 0);
}

static bool check_head(http_exchange *http)
{
    const char *version = http_header(http, "mcp-protocol-version");
    const char *method = http_header(http, ":method");

    if (is_from_another_site(http))
        return refuse_with(http, 403, "a page of another site may not call this; send no Origin");
    if (!g_str_equal(method, "POST") && !g_str_equal(method, "DELETE"))
        return refuse_with(http, 405, "POST each message; this server has no stream of its own");
    return !version || g_strv_contains(mcp_versions, version) ||
           refuse_with(http, 400, "MCP-Protocol-Version is not one that initialize gives");
}

bool mcp_serve(http_exchange *exchange)
{
    g_autoptr(GError) error = NULL;

    if (!http_path_is(exchange, "/mcp") && !http_path_is(exchange, "/mcp/"))
        return false;
    if (!check_head(exchange))
        return true;
    g_autofree char *key_hash = key_hash_of(http_header(exchange, "authorization"), &error);
    g_auto(admission) admitted = { 0 };
    g_autoptr(PbCreateSandboxRequest) options =
        key_hash && admission_begin_as(&admitted, key_hash, &methods[METHOD_RUN], &error)
            ? mcp_options_read(exchange, &error)
            : NULL;
    /* The calls that it makes are each ended with the key, and can then say why. */
    admission_let_finish(&admitted);
    exchange->party = options ? admission_party(key_hash) : NULL;
    if (options)
        visit(exchange, key_hash, admitted.caller, options);
    else
        refuse_for(exchange, error);
    return true;
}
