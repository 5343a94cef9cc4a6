/*
 * One fiber carries requests and another replies, so that bodies stream both ways at once. A
 * request is not sent until the one before it has been answered.
 */
#include "nodeagent/gateway/intercept/relay.h"

#include "common/grant/header.h"
#include "nodeagent/gateway/intercept/request.h"

#define LINGER_MS 5000
#define REPORTED_PATH_MAX 512

struct end {
    sock *socket;
    struct buffer input; /* read and not yet parsed */
};

struct session {
    const struct relay *relay;
    struct end guest, server;
    struct waitq changed;
    bool over;

    /* Of the latest request that was sent on. */
    message *request;
    verdict *verdict;
    bool awaited; /* its reply has not ended */
    bool sent;    /* all of it has been */
    bool replying;
    bool upgraded;

    /* What the guest is to be told once both fibers have stopped. */
    int refusal;
    char *reason;
};

static void report(const struct handover *connection, PbEgressEvent event)
{
    event.name = (char *)connection->name;
    event.port = connection->port;
    connection->report(&event, connection->arg);
}

void report_refusal(const struct handover *connection, const char *reason)
{
    PbEgressEvent event = PB_INIT(EgressEvent);

    event.protocol = "tls";
    event.reason = (char *)reason;
    report(connection, event);
}

static void report_request(const struct relay *relay, const message *request, const verdict *judged)
{
    g_autofree char *start = g_strndup(judged->path, REPORTED_PATH_MAX);
    g_autofree char *path = g_utf8_make_valid(start, -1);
    PbEgressEvent event = PB_INIT(EgressEvent);

    event.allowed = !judged->status;
    event.protocol = "http";
    event.reason = (char *)judged->reason ?: "";
    event.method = (char *)message_method(request);
    event.path = path;
    if (!judged->grants->len)
        report(relay->connection, event);
    for (unsigned i = 0; i < judged->grants->len; i++) {
        event.grant = judged->grants->pdata[i];
        report(relay->connection, event);
        if (event.allowed)
            g_hash_table_add(relay->used, g_strdup(event.grant));
    }
}

static bool refuse(struct session *self, int status, const char *reason)
{
    if (!self->refusal) {
        self->refusal = status;
        self->reason = g_strdup(reason);
    }
    return false;
}

static bool read_more(const struct session *self, struct end *from, GError **err)
{
    const struct handover *connection = self->relay->connection;
    uint8_t data[SOCK_BATCH];
    size_t size = sizeof data;

    if (!sock_read(from->socket, data, &size, err))
        return false;
    buffer_append(&from->input, data, size);
    return !connection->pace || connection->pace(size, connection->arg) ||
           fail(err, CODE_CANCELED, "the connection was cut");
}

/* Parses what is there, having waited for something if need be. */
static bool advance(const struct session *self, struct end *from, message *into, GError **err)
{
    return (from->input.size || read_more(self, from, err)) &&
           message_parse(into, &from->input, err);
}

static bool flush(const struct end *to, GString *out)
{
    bool written = sock_write(to->socket, out->str, out->len, NULL);

    g_string_truncate(out, 0);
    return written;
}

static bool await_reply(struct session *self)
{
    while (self->awaited)
        if (!waitq_wait(&self->changed, NULL))
            return false;
    return !self->over;
}

/* A WebSocket's frames may be the last for a long time, so none is held back. */
static void tunnel(struct session *self, struct end *from, const struct end *to, mask *secrets)
{
    g_autoptr(GString) out = g_string_new(NULL);

    do {
        g_string_append_len(out, (const char *)from->input.data, (gssize)from->input.size);
        buffer_drop(&from->input, from->input.size);
        if (secrets)
            mask_part(secrets, out, false);
    } while (flush(to, out) && read_more(self, from, NULL));
}

static bool advance_request(struct session *self, message *request)
{
    g_autoptr(GError) error = NULL;

    if (advance(self, &self->guest, request, &error))
        return true;
    /* An earlier request's reply comes first. */
    if (error_code(error) != CODE_INVALID_ARGUMENT ||
        (request != self->request && !await_reply(self)))
        return false;
    report_refusal(self->relay->connection, error->message);
    return refuse(self, HTTP_STATUS_BAD_REQUEST, error->message);
}

/* Reading on while a reply is awaited shows a guest that has gone away. */
static bool take_request(struct session *self)
{
    const struct relay *relay = self->relay;
    g_autoptr(message) request = message_new(HTTP_REQUEST);

    while (!request->has_head)
        if (!advance_request(self, request))
            return false;
    if (!await_reply(self))
        return false;
    if (!relay->server)
        return refuse(self, HTTP_STATUS_BAD_GATEWAY, relay->server_fault);
    g_clear_pointer(&self->request, message_free);
    verdict_free(self->verdict);
    self->request = g_steal_pointer(&request);
    self->verdict = request_judge(self->request, *relay->current, relay->connection->name,
                                  relay->connection->port);
    report_request(relay, self->request, self->verdict);
    return !self->verdict->status || refuse(self, self->verdict->status, self->verdict->reason);
}

static bool send_request(struct session *self)
{
    GString *out = self->verdict->head;

    self->awaited = true;
    do {
        /* Trailers are dropped: a server may take them for headers. */
        write_body(out, self->request, "");
        self->sent = self->request->ended;
        if (!flush(&self->server, out)) {
            /* A server that stops reading may have said why. */
            self->sent = false;
            await_reply(self);
            return false;
        }
    } while (!self->sent && advance_request(self, self->request));
    return self->sent;
}

static void finish(struct session *self)
{
    self->over = true;
    waitq_wake(&self->changed);
}

static void carry_requests(void *arg)
{
    struct session *self = arg;

    while (!self->upgraded && take_request(self) && send_request(self))
        if (self->verdict->opens_websocket && !await_reply(self))
            break;
    if (self->upgraded)
        tunnel(self, &self->guest, &self->server, NULL);
    finish(self);
}

/*
 * A server that left a body unread would take it for the start of a request, and the next secret
 * for that request's body. So after a body, the connection is kept only if it was surely read.
 */
static bool is_reusable(const message *request, const message *reply)
{
    int method = request->llhttp.method;

    return request->keep_alive && reply->keep_alive &&
           (!message_has_body(request) ||
            (reply->llhttp.status_code < HTTP_STATUS_MULTIPLE_CHOICES &&
             (method == HTTP_POST || method == HTTP_PUT || method == HTTP_PATCH)));
}

static void write_fields(GString *out, const GArray *fields, const mask *secrets, bool closing)
{
    for (unsigned i = 0; i < fields->len; i++)
        if (!closing || !header_name_is(FIELD_AT(fields, i)->name, "Connection"))
            write_field(out, FIELD_AT(fields, i)->name, FIELD_AT(fields, i)->value);
    mask_text(secrets, out);
    g_string_append(out, closing ? "Connection: close\r\n" : "");
}

static bool send_reply(struct session *self, message *reply, bool closing)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) trailers = g_string_new(NULL);
    mask *secrets = self->verdict->mask;

    g_string_printf(out, "HTTP/1.%d %03d %s\r\n", reply->llhttp.http_minor,
                    reply->llhttp.status_code, reply->line->str);
    write_fields(out, reply->headers, secrets, closing);
    g_string_append(out, "\r\n");
    for (self->replying = true;;) {
        if (reply->ended)
            write_fields(trailers, reply->trailers, secrets, false);
        mask_part(secrets, reply->body, !reply->ended);
        write_body(out, reply, trailers->str);
        if (!flush(&self->guest, out))
            return false;
        if (reply->ended)
            break;
        if (!advance(self, &self->server, reply, NULL) &&
            !(reply->ended = reply->ends_at_close && sock_has_ended(self->server.socket)))
            return false;
    }
    self->replying = false;
    return true;
}

static bool fail_upstream(struct session *self, const char *cause)
{
    g_autofree char *reason = g_strconcat("the server's reply cannot be used: ", cause, NULL);

    return refuse(self, HTTP_STATUS_BAD_GATEWAY, reason);
}

/* Gives whether another may follow. */
static bool carry_reply(struct session *self)
{
    g_autoptr(message) reply = message_new(HTTP_RESPONSE);
    g_autoptr(GError) error = NULL;

    if (!self->server.input.size && !read_more(self, &self->server, NULL))
        return false;
    if (!self->awaited)
        return false;
    reply->answers_head = self->request->llhttp.method == HTTP_HEAD;
    while (!reply->has_head)
        if (!advance(self, &self->server, reply, &error))
            return fail_upstream(self, error->message);

    bool interim = reply->llhttp.status_code < HTTP_STATUS_OK;
    bool switches = reply->llhttp.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;
    bool closing = !interim && !is_reusable(self->request, reply);

    if (switches && !self->verdict->opens_websocket)
        return fail_upstream(self, "it switches protocols unasked");
    if (!send_reply(self, reply, closing) || closing || !(interim || self->sent))
        return false;
    self->upgraded = switches;
    self->awaited = interim && !switches;
    waitq_wake(&self->changed);
    return !switches;
}

static void carry_replies(void *arg)
{
    struct session *self = arg;

    while (carry_reply(self))
        continue;
    if (self->upgraded)
        tunnel(self, &self->server, &self->guest, self->verdict->mask);
    finish(self);
}

/* Closing with input unread would reset the connection, and the guest could lose the reply. */
static void part_with_guest(struct session *self)
{
    g_auto(fiber_scope) limit = fiber_limit(LINGER_MS);
    g_autoptr(GString) out = g_string_new(NULL);

    if (self->refusal)
        g_string_printf(out,
                        "HTTP/1.1 %d Refused\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                        "Connection: close\r\n\r\npaddock: %s\n",
                        self->refusal, strlen("paddock: \n") + strlen(self->reason), self->reason);
    if (!flush(&self->guest, out))
        return;
    sock_finish(self->guest.socket);
    do
        buffer_clear(&self->guest.input);
    while (read_more(self, &self->guest, NULL));
}

void relay_run(const struct relay *relay)
{
    struct session self = { relay, { relay->guest }, { relay->server } };
    fiber *requests = fiber_spawn(carry_requests, &self);
    fiber *replies = relay->server ? fiber_spawn(carry_replies, &self) : NULL;

    while (!self.over && waitq_wait(&self.changed, NULL))
        continue;
    fiber_cancel(requests);
    fiber_stop(replies);
    fiber_join(requests);
    /* A reply that broke off must not look whole. */
    if (!self.replying && fiber_check(NULL))
        part_with_guest(&self);
    buffer_clear(&self.guest.input);
    buffer_clear(&self.server.input);
    g_clear_pointer(&self.request, message_free);
    verdict_free(self.verdict);
    g_free(self.reason);
}
