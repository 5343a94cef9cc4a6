#include "common/rpc/server.h"

#include <string.h>

#include "common/base/marks.h"
#include "common/base/random.h"
#include "common/http/server.h"
#include "common/rpc/connect.h"
#include "common/rpc/grpc.h"
#include "common/rpc/served.h"

#define REQUEST_ID_BYTES 12

struct rpc_server {
    struct http_server *http;
    struct rpc_server_config config;
};

/* The first also answers a request in none of them. */
static const struct dialect dialects[] = {
    { "application/json", PROTOCOL_CONNECT_UNARY, true },
    { "application/proto", PROTOCOL_CONNECT_UNARY, false },
    { "application/connect+json", PROTOCOL_CONNECT_STREAM, true },
    { "application/connect+proto", PROTOCOL_CONNECT_STREAM, false },
    { GRPC_CONTENT_TYPE, PROTOCOL_GRPC, false },
    { GRPC_CONTENT_TYPE "+proto", PROTOCOL_GRPC, false },
};

static const struct {
    const char *encoding;
    const char *timeout;
    const char *timeout_example;
    bool (*parse_timeout)(const char *text, int64_t *ms);
} protocols[] = {
    [PROTOCOL_CONNECT_UNARY] = { "content-encoding", "connect-timeout-ms", "5000",
                                 connect_timeout_parse },
    [PROTOCOL_CONNECT_STREAM] = { "connect-content-encoding", "connect-timeout-ms", "5000",
                                  connect_timeout_parse },
    [PROTOCOL_GRPC] = { "grpc-encoding", "grpc-timeout", "5S", grpc_timeout_parse },
};

const char *rpc_call_header(const struct rpc_call *call, const char *name)
{
    return http_header(((const struct framing *)call->stream)->http, name);
}

void rpc_call_set_party(const struct rpc_call *call, const char *party)
{
    ((const struct framing *)call->stream)->http->party = party;
}

/* It goes into log lines and headers, so any other is replaced. */
static void adopt_request_id(const char *given)
{
    size_t good = given ? strspn(given, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-") : 0;
    bool usable = good > 0 && good <= REQUEST_ID_MAX && !given[good];
    g_autofree char *fresh = usable ? NULL : random_id("", REQUEST_ID_BYTES);

    fiber_set_request_id(fresh ?: given);
}

/* A header's value up to its parameters or query. */
static char *header_before(const http_exchange *http, const char *name, const char *stop)
{
    const char *value = http_header(http, name) ?: "";

    return g_strchomp(g_strndup(value, strcspn(value, stop)));
}

static const struct dialect *find_dialect(const http_exchange *http)
{
    g_autofree char *type = header_before(http, "content-type", ";");

    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (g_ascii_strcasecmp(type, dialects[i].content_type) == 0)
            return &dialects[i];
    return NULL;
}

static void refuse_content_type(struct served *self, bool streams)
{
    const char *types =
        streams ? "application/connect+json, application/connect+proto, application/grpc"
                : "application/json, application/proto, application/grpc";
    g_autoptr(GError) error = NULL;

    fail(&error, CODE_INVALID_ARGUMENT, "set Content-Type to one of: %s", types);
    served_refuse(self, 415, error, "accept-post", types);
}

/* Answers what is not a call at all, in HTTP's own terms. dialect is NULL if it is unknown. */
static bool admit(struct served *self, const struct dialect *dialect)
{
    const http_exchange *http = self->framing.http;
    const struct method *method = self->call.method;
    bool grpc = dialect && dialect->protocol == PROTOCOL_GRPC;
    bool streams = method && (method->client_streams || method->server_streams);
    g_autoptr(GError) error = NULL;

    if (grpc && !http->has_trailers) {
        fail(&error, CODE_UNIMPLEMENTED, "gRPC needs HTTP/2; over HTTP/1.1, use Connect");
        served_refuse(self, 505, error, NULL, NULL);
    } else if (!method) {
        fail(&error, CODE_UNIMPLEMENTED, NO_SUCH_METHOD "%.200s; a path looks like %s",
             http_header(http, ":path") ?: "", methods[METHOD_RUN].path);
        if (grpc)
            served_finish(self, error);
        else
            served_refuse(self, 404, error, NULL, NULL);
    } else if (!g_str_equal(http_header(http, ":method"), "POST")) {
        fail(&error, CODE_UNIMPLEMENTED, "call a method with POST");
        served_refuse(self, 405, error, "allow", "POST");
    } else if (!dialect || (!grpc && streams != (dialect->protocol == PROTOCOL_CONNECT_STREAM))) {
        refuse_content_type(self, streams);
    }
    return !self->finished;
}

static bool run_call(const struct rpc_server *server, struct served *self, GError **err)
{
    const typeof(*protocols) *names = &protocols[self->dialect->protocol];
    const char *version = rpc_call_header(&self->call, "connect-protocol-version") ?: "1";
    const char *encoding = rpc_call_header(&self->call, names->encoding) ?: "identity";
    const char *timeout = rpc_call_header(&self->call, names->timeout);
    const char *own = rpc_call_header(&self->call, HEADER_PROTOCOL);
    int64_t ms = NO_DEADLINE;

    if (own && !g_ascii_string_to_unsigned(own, 10, 1, PROTOCOL_VERSION, NULL, NULL))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the caller speaks protocol version %.20s, and %s " PADDOCK_VERSION
                    " speaks up to "
                    "%d; upgrade the cluster first, or use a client of its release",
                    own, g_get_prgname() ?: "this server", PROTOCOL_VERSION);
    if (!g_str_equal(version, "1"))
        return fail(err, CODE_INVALID_ARGUMENT, "connect-protocol-version must be 1");
    if (g_ascii_strcasecmp(encoding, "identity") != 0)
        return fail(err, CODE_UNIMPLEMENTED,
                    "%s: \"%.40s\" is not supported, only identity; turn compression off",
                    names->encoding, encoding);
    if (timeout && !names->parse_timeout(timeout, &ms))
        return fail(err, CODE_INVALID_ARGUMENT, "%s: \"%.40s\" is not a timeout such as %s",
                    names->timeout, timeout, names->timeout_example);
    g_auto(fiber_scope) limit = fiber_limit(ms);
    return server->config.serve(&self->call, server->config.arg, err);
}

/* False if the answer is a failure. */
static bool answer(const struct rpc_server *server, http_exchange *http)
{
    g_autofree char *path = header_before(http, ":path", "?");
    const struct method *method = method_find(path);
    const struct dialect *dialect = find_dialect(http);
    g_autoptr(GError) status = NULL;
    struct served self;

    adopt_request_id(http_header(http, HEADER_REQUEST_ID));
    if (server->config.serve_other && server->config.serve_other(http))
        return !http->refused;
    served_init(&self, http, dialect ?: dialects, method);
    bool is_call = admit(&self, dialect);
    if (is_call) {
        if (!run_call(server, &self, &status) && !status)
            fail(&status, CODE_INTERNAL, "the call failed without a reason");
        self.call.retry_soon |= status && http->evicted;
        served_finish(&self, http_cause(http, status));
    }
    stream_close(self.call.stream);
    return is_call && !status;
}

static void serve_exchange(http_exchange *http, void *arg)
{
    const struct rpc_server *server = arg;

    if (!answer(server, http) && !http->party && server->config.refused)
        server->config.refused(http);
}

struct rpc_server *rpc_server_start(const struct rpc_server_config *config, GError **err)
{
    g_autofree struct rpc_server *server = g_new(struct rpc_server, 1);
    const struct http_server_config http = { config->listen,
                                             config->identity,
                                             serve_exchange,
                                             server,
                                             config->open_to_all,
                                             config->plain_anywhere,
                                             .memory_max = config->memory_max };

    *server = (struct rpc_server){ http_server_start(&http, err), *config };
    return server->http ? g_steal_pointer(&server) : NULL;
}

const char *rpc_server_address(const struct rpc_server *server)
{
    return http_server_address(server->http);
}

void rpc_server_stop(struct rpc_server *server)
{
    http_server_stop(server->http);
    g_free(server);
}
