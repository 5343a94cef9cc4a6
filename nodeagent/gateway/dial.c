#include "nodeagent/gateway/dial.h"

#include <errno.h>
#include <netinet/tcp.h>

#include "nodeagent/gateway/machine.h"
#include "nodeagent/gateway/news.h"
#include "nodeagent/gateway/settings.h"
#include "nodeagent/gateway/wire/reply.h"

#define PATIENCE_MS 30000
/* For an address that is not the last to try. */
#define HASTE_MS 4000

static void set_options(int fd)
{
    static const struct linger none = { .l_onoff = 1 };

    setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(fd, SOL_TCP, TCP_KEEPIDLE, &(int){ 60 }, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

static bool connect_to(flow *self, uint32_t address, uint16_t port, GError **err)
{
    struct sockaddr_in to = { AF_INET, htons(port), { htonl(address) } };

    g_clear_pointer(&self->server, io_close);
    if (!fiber_check(err))
        return false;
    int fd = socket(AF_INET, (self->kind == FLOW_UDP ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail_errno(err, "open a socket");
    if (self->kind == FLOW_TCP)
        set_options(fd);
    self->server = io_new(fd, err);
    if (!self->server)
        return false;
    flow_size_buffers(self, self->server);
    return io_connect(self->server, (struct sockaddr *)&to, sizeof to, err);
}

/* Takes no more than the head: what follows is the server's, if it speaks first. */
static bool read_consent(io *proxy, GError **err)
{
    char head[REPLY_HEAD_MAX];
    size_t size = 0;
    int status = REPLY_INCOMPLETE;

    while (status == REPLY_INCOMPLETE) {
        if (!io_wait(proxy, UV_READABLE, err))
            return false;
        ssize_t count = recv(io_fd(proxy), head + size, sizeof head - size, MSG_PEEK);
        if (count < 0 && errno == EAGAIN)
            continue;
        if (count <= 0)
            return fail(err, CODE_UNAVAILABLE, "it closed the connection");
        size_t end = size + count;
        status = reply_status(head, end, &end);
        (void)!recv(io_fd(proxy), head + size, end - size, 0);
        size = end;
    }
    if (status == REPLY_MALFORMED)
        return fail(err, CODE_UNAVAILABLE, "its answer is not HTTP");
    return status / 100 == 2 || fail(err, CODE_UNAVAILABLE, "it answered %d", status);
}

static bool find_proxy(const char *host, struct resolution *found, GError **err)
{
    static names *known;

    found->count = 1;
    if (ipv4_parse(host, found->addresses))
        return true;
    if (!known)
        known = names_new();
    return names_resolve(known, host, found, err) &&
           (found->count || fail(err, CODE_UNAVAILABLE, "it has no IPv4 address"));
}

static bool connect_by_proxy(flow *self, GError **err)
{
    /* The settings may change during a wait. */
    g_autofree char *host = g_strdup(settings.proxy.host);
    uint16_t port = settings.proxy.port;
    g_autofree char *target = settings.proxy.resolves && self->basis == BY_NAME
                                  ? g_strdup(self->name)
                                  : ipv4_format(self->dialled);
    g_autoptr(GString) request = g_string_new(NULL);
    struct resolution found;

    g_string_printf(request, "CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n", target, self->ends.port,
                    target, self->ends.port);
    if (settings.proxy.credentials)
        g_string_append_printf(request, "Proxy-Authorization: Basic %s\r\n",
                               settings.proxy.credentials);
    g_string_append(request, "\r\n");
    if (!find_proxy(host, &found, err))
        return false;
    for (unsigned i = 0; i < found.count; i++)
        if (found.addresses[i] == self->dialled && port == self->ends.port)
            return fail(err, CODE_PERMISSION_DENIED, "no sandbox may speak to it directly");
    for (unsigned i = 0; i < found.count; i++)
        if (connect_to(self, found.addresses[i], port, i + 1 < found.count ? NULL : err))
            return io_write(self->server, request->str, request->len, err) &&
                   read_consent(self->server, err);
    return false;
}

static bool connect_checked(flow *self, int64_t patience_ms, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(patience_ms);

    /* What the operator opened on this machine is not where the proxy would look for it. */
    if (settings.proxy.host && !self->dialled_here)
        return connect_by_proxy(self, err) || fail_within(err, "the upstream proxy: ");
    if (!connect_to(self, self->dialled, self->ends.port, err))
        return fail_within(err, "the server could not be reached: ");
    /* Only now, or a program could start listening between the question and the connection. */
    return !self->dialled_here || self->kind != FLOW_TCP ||
           !news_ask_is_own_port(self->ends.port) ||
           fail(err, CODE_PERMISSION_DENIED, "a port of Paddock's own");
}

const char *dial_judge(flow *self, uint32_t address)
{
    /* As `dialled`, 0 would say that there is nothing to check. */
    if (!address)
        return policy_judge_address(self->guest->policy, address, self->ends.port);
    self->dialled = address;
    self->dialled_here = machine_has(address);
    return flow_judge(self);
}

static bool find_addresses(flow *self, struct resolution *found, GError **err)
{
    *found = (struct resolution){ { self->ends.address }, 1 };
    return self->basis == BY_ADDRESS ||
           (names_resolve(self->guest->names, self->name, found, err) &&
            (found->count || fail(err, CODE_NOT_FOUND, "the name has no IPv4 address")));
}

static bool dial_any(flow *self, GError **err)
{
    struct resolution found;

    self->dialled = 0;
    self->dialled_here = false;
    if (!find_addresses(self, &found, err)) {
        if (!settings.proxy.resolves)
            return false;
        g_clear_error(err);
        return connect_checked(self, PATIENCE_MS, err);
    }
    for (unsigned i = 0; i < found.count; i++) {
        const char *reason = dial_judge(self, found.addresses[i]);

        /* A proxy that is given the name may choose any of them. */
        for (unsigned j = 0; settings.proxy.resolves && !reason && j < found.count; j++)
            reason = dial_judge(self, found.addresses[j]);
        g_clear_error(err);
        if (reason)
            fail(err, CODE_PERMISSION_DENIED, "%s", reason);
        else if (connect_checked(self, i + 1 < found.count ? HASTE_MS : PATIENCE_MS, err))
            return true;
    }
    return false;
}

bool dial(flow *self)
{
    g_autoptr(GError) error = NULL;

    if (!dial_any(self, &error))
        flow_cut(self, error->message);
    return !self->cut;
}
