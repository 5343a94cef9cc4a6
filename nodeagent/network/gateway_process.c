#include "nodeagent/network/gateway_process.h"

#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/base/fd.h"
#include "common/base/program.h"
#include "common/channel/channel.h"
#include "common/daemon/log.h"
#include "common/loop/io.h"
#include "nodeagent/host/own_ports.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/gateway_sockets.h"

#define PROGRAM "paddock-gateway"
#define PATIENCE_MS 15000

struct gateway_process {
    pid_t pid;
    io *exit;
    channel *line;
    stream *call;
    gateway_event_fn on_event;
    fiber *reader;
    fiber *port_finder;
    char *answer; /* to the order that is out */
    bool wants_ports;
    bool ended;
    struct waitq changed;
};

static channel_serve_fn serve_gateway;

void gateway_process_serve_with(channel_serve_fn serve)
{
    serve_gateway = serve;
}

/* The node's own may hold its user's secrets. These two say which roots OpenSSL trusts. */
static GStrv environment(void)
{
    static const char *const kept[] = { "SSL_CERT_FILE", "SSL_CERT_DIR" };
    GStrv env = g_new0(char *, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            env = g_environ_setenv(env, kept[i], g_getenv(kept[i]), TRUE);
    return env;
}

static bool spawn(gateway_process *self, int line, GError **err)
{
    g_autofree char *program = program_path(PROGRAM);
    g_autofree char *uid = g_strdup_printf("%u", slots_gateway_uid());
    g_auto(GStrv) env = environment();
    int sources[GATEWAY_FD_END];
    int targets[GATEWAY_FD_END];

    for (int fd = 0; fd < GATEWAY_FD_END; fd++) {
        sources[fd] = -1;
        targets[fd] = fd;
    }
    sources[GATEWAY_FD_NODE] = line;
    bool ok = gateway_sockets_open(sources, err) &&
              g_spawn_async_with_pipes_and_fds(
                  NULL, (const char *[]){ program, uid, NULL }, (const char *const *)env,
                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, -1, -1, -1,
                  sources + GATEWAY_FD_NODE, targets + GATEWAY_FD_NODE,
                  GATEWAY_FD_END - GATEWAY_FD_NODE, &self->pid, NULL, NULL, NULL, err);
    /* With no copy left here, the firewall finds nothing to steer to once the gateway has ended. */
    for (int fd = GATEWAY_FD_NODE; fd < GATEWAY_FD_END; fd++)
        fd_close(&sources[fd]);
    return ok && (self->exit = io_new(pidfd_open(self->pid, 0), err));
}

static void end(gateway_process *self)
{
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);
    int status = 0;

    kill(self->pid, SIGKILL);
    if (self->exit)
        io_wait(self->exit, UV_READABLE, NULL);
    waitpid(self->pid, &status, 0);
    log_error("the gateway has ended (%s %d), and its connections with it",
              WIFSIGNALED(status) ? "signal" : "status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    self->ended = true;
    waitq_wake(&self->changed);
}

static void read_news(void *arg)
{
    gateway_process *self = arg;

    for (;;) {
        g_autoptr(PbGatewayNews) news = stream_expect(self->call, PB_TYPE(GatewayNews), NULL);

        if (!news)
            break;
        if (news->news_case == PB_GATEWAY_NEWS_EVENT) {
            self->on_event(news->event);
            continue;
        }
        if (news->news_case == PB_GATEWAY_NEWS_DONE && !self->answer)
            self->answer = g_utf8_make_valid(news->done, -1);
        self->wants_ports |= news->news_case == PB_GATEWAY_NEWS_WANTS_PORTS;
        waitq_wake(&self->changed);
    }
    end(self);
}

static bool find_ports(void *ports, GError **err)
{
    return own_ports_find(ports, err);
}

static void answer_with_ports(void *arg)
{
    gateway_process *self = arg;

    while (self->wants_ports || waitq_wait(&self->changed, NULL)) {
        g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        PbGatewayOrder order = PB_INIT(GatewayOrder);
        PbOwnPorts ports = PB_INIT(OwnPorts);

        if (!self->wants_ports)
            continue;
        self->wants_ports = false;
        /* The node itself listens, so the gateway takes an empty list for a failure. */
        if (fiber_offload(find_ports, found, NULL)) {
            ports.ports = &g_array_index(found, uint32_t, 0);
            ports.n_ports = found->len;
        }
        order.order_case = PB_GATEWAY_ORDER_PORTS;
        order.ports = &ports;
        stream_send_pb(self->call, &order, NULL);
    }
}

/* NULL if the gateway has ended. */
static char *ask(gateway_process *self, const PbGatewayOrder *order)
{
    {
        g_auto(fiber_scope) limit = fiber_limit(PATIENCE_MS);

        if (!self->ended && stream_send_pb(self->call, order, NULL))
            while (!self->answer && !self->ended && waitq_wait(&self->changed, NULL))
                continue;
    }
    if (!self->answer) {
        fiber_cancel(self->reader);
        gateway_process_wait(self);
    }
    return g_steal_pointer(&self->answer);
}

bool gateway_process_order(gateway_process *self, const PbGatewayOrder *order, GError **err)
{
    g_autofree char *answer = ask(self, order);

    return !answer || !*answer || fail(err, CODE_FAILED_PRECONDITION, "gateway: %s", answer);
}

void gateway_process_wait(gateway_process *self)
{
    while (!self->ended)
        waitq_wait(&self->changed, NULL);
}

gateway_process *gateway_process_start(gateway_event_fn on_event, GError **err)
{
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);
    g_autoptr(gateway_process) self = g_new0(gateway_process, 1);
    int pair[2];

    self->on_event = on_event;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        fail_errno(err, "make a line to the gateway");
        return NULL;
    }
    scoped_fd int ours = pair[0];
    /* It reads what guests send, so it is trusted no more than they are. */
    if (!spawn(self, pair[1], err) ||
        !(self->line = channel_to_guest(g_steal_fd(&ours), false, serve_gateway, err)) ||
        !(self->call = channel_open(self->line, METHOD_ATTEND, err)))
        return NULL;
    channel_allow_calls(self->line, GATEWAY_CALLS_MAX);
    self->reader = fiber_spawn(read_news, self);
    self->port_finder = fiber_spawn(answer_with_ports, self);
    g_autofree char *greeting = ask(self, &(PbGatewayOrder)PB_INIT(GatewayOrder));
    if (!greeting) {
        fail(err, CODE_INTERNAL, PROGRAM " did not start; the node's log says why");
        return NULL;
    }
    return g_steal_pointer(&self);
}

void gateway_process_free(gateway_process *self)
{
    if (!self)
        return;
    fiber_stop(self->port_finder);
    fiber_stop(self->reader);
    if (self->pid && !self->ended)
        end(self);
    stream_close(self->call);
    channel_free(self->line);
    io_close(self->exit);
    g_free(self->answer);
    g_free(self);
}
