/* forward: local listeners whose connections each become a ConnectPort call. */
#include <errno.h>

#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "common/http/address.h"
#include "common/tunnel/tunnel.h"

#define ACCEPT_PAUSE_MS 100

static char *bind_to = "127.0.0.1";

static const GOptionEntry options[] = {
    OPTION_TEXT("address", &bind_to, "ADDRESS",
                "Listen here; whoever can connect needs no key (127.0.0.1)"),
    { 0 },
};

/* These last as long as the process, as its connections' fibers may. */
static struct {
    client *api;
    PbSandbox *sandbox;
    GError *failure; /* one that no later connection would escape */
    struct waitq failed;
} session;

struct route {
    io *listener;
    uint16_t port;
    int accepted; /* in a connection's own copy */
};

static bool carry(io *local, uint16_t port, GError **err)
{
    g_autoptr(stream) call = client_open(session.api, METHOD_CONNECT_PORT, err);
    PbPortData first = PB_INIT(PortData);

    if (!call)
        return false;
    first.sandbox = session.sandbox->id;
    first.port = port;
    /* If the call is already over, receiving says why. */
    stream_send_pb(call, &first, NULL);
    g_autoptr(PbPortData) connected = stream_expect(call, PB_TYPE(PortData), err);
    return connected && tunnel_carry(local, call, connected, err);
}

static void serve_connection(void *arg)
{
    g_autofree struct route *route = arg;
    g_autoptr(GError) error = NULL;
    g_autoptr(io) local = io_new(route->accepted, &error);

    while (local && !carry(local, route->port, &error) && error_is_throttling(error)) {
        g_clear_error(&error);
        pause_to_retry(NULL);
    }
    enum code code = error_code(error);
    if (code == CODE_NOT_FOUND || code == CODE_UNAUTHENTICATED || code == CODE_PERMISSION_DENIED) {
        session.failure = session.failure ?: g_steal_pointer(&error);
        waitq_wake(&session.failed);
    } else if (error && !tunnel_was_dropped(error)) {
        say("%s", error->message);
    }
}

static void accept_all(void *arg)
{
    struct route *route = arg;

    while (io_wait(route->listener, UV_READABLE, NULL)) {
        route->accepted = accept4(io_fd(route->listener), NULL, NULL, SOCK_CLOEXEC);
        if (route->accepted >= 0)
            fiber_go(serve_connection, g_memdup2(route, sizeof *route));
        else if (errno != EAGAIN)
            fiber_sleep(ACCEPT_PAUSE_MS, NULL);
    }
}

static bool open_route(const char *text, struct route *route, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(*text ? text : ":", ":", 2);
    uint64_t local = 0;
    uint64_t port = 0;

    if (!parse_count("the sandbox's port", parts[1] ?: parts[0], 1, UINT16_MAX, &port, err) ||
        !parse_count("the local port", parts[0], 0, UINT16_MAX, &local, err))
        return false;
    g_autoptr(addresses) at = address_resolve(bind_to, (int)local, err);
    if (!at)
        return fail_within(err, "--address: ");
    g_autoptr(GError) cause = NULL;
    route->port = port;
    route->listener = io_listen(at->ai_addr, at->ai_addrlen, &cause);
    return route->listener ||
           fail(err, CODE_FAILED_PRECONDITION,
                "cannot listen on %s port %u (%s); choose another, or any with 0:%u", bind_to,
                (unsigned)local, cause->message, route->port);
}

static void announce(const struct route *route, bool json)
{
    g_autofree char *address = address_of_socket(io_fd(route->listener));

    if (json) {
        json_t *line = json_pack("{sssi}", "address", address, "port", route->port);
        g_autoptr(GString) text = json_line(line);

        print_exact(text->str);
        json_decref(line);
    } else {
        print_line("%s", address);
    }
}

static bool forward(struct invocation *call, GError **err)
{
    struct invocation naming = { .operand = call->second ? call->operand : NULL };
    const char *wanted = call->second ?: call->operand;
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    if (!wanted || !*wanted)
        return fail(err, CODE_INVALID_ARGUMENT, "no port was given; see `paddock forward --help`");
    if (!(request.sandbox = require_target(&naming, err)))
        return false;
    g_auto(GStrv) texts = g_strsplit(wanted, ",", -1);
    size_t count = g_strv_length(texts);
    static struct route *routes;
    routes = g_new0(struct route, count);
    for (size_t i = 0; i < count; i++)
        if (!open_route(texts[i], &routes[i], err))
            return false;
    /* By its id from here on: a later sandbox of the same name is not the one that was meant. */
    if (!(session.api = client_find(err)) ||
        !(session.sandbox = client_call_paced(session.api, METHOD_GET_SANDBOX, &request, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        announce(&routes[i], call->json);
        fiber_go(accept_all, &routes[i]);
    }
    say("forwarding; Ctrl-C ends it");
    if (!print_flush(err))
        return false;
    while (!session.failure)
        waitq_wait(&session.failed, NULL);
    return fail_with(err, session.failure);
}

const struct command forward_command = {
    .name = "forward",
    .summary = "Reach ports in a sandbox from this machine, until interrupted",
    .usage = "(--name NAME | ID) [LOCAL:]PORT[,...] [OPTIONS]",
    .example = "paddock forward --name web 8080:8000",
    .options = { name_options, options },
    .takes_operand = true,
    .takes_second = true,
    .operand_kind = "SANDBOX",
    .run = forward,
};
