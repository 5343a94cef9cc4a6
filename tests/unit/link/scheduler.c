#include "tests/unit/support.h"

#include "tests/unit/link/scheduler.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/link/renewal.h"
#include "common/loop/fiber.h"
#include "common/pki/certificate.h"
#include "tests/unit/ports.h"

static struct hub *hub;
static identity me, authority;
static unsigned peers;
static uint64_t last_number;

static struct {
    uint32_t peer;
    uint64_t call, answered, count;
} burst;

char *free_url(const char *scheme)
{
    return g_strdup_printf("%s://127.0.0.1:%d", scheme, free_port());
}

static void answer(uint32_t peer, uint64_t call, const char *text)
{
    PbCaller reply = PB_INIT(Caller);

    reply.tenant = (char *)text;
    g_autoptr(GBytes) packed = pb_pack(&reply);
    hub_answer(hub, peer, call, packed, NULL);
}

static void on_removed(void *arg, GBytes *reply, const GError *error)
{
    if (error)
        hub_answer(hub, burst.peer, burst.call, NULL, error);
    else if (GPOINTER_TO_SIZE(arg) != ++burst.answered)
        answer(burst.peer, burst.call, "out of order");
    else if (burst.answered == burst.count)
        answer(burst.peer, burst.call, "in order");
}

static void call_back(uint32_t peer, uint64_t call_id, uint64_t count)
{
    burst = (typeof(burst)){ .peer = peer, .call = call_id, .count = count };
    for (uint64_t i = 1; i <= count; i++) {
        PbRemoveRequest request = PB_INIT(RemoveRequest);

        request.epoch = i;
        g_autoptr(GBytes) body = pb_pack(&request);
        struct link_call call = { &methods[METHOD_REMOVE], NULL, "down", now_ms() + 60000, body };
        hub_call(hub, peer, &call, on_removed, GSIZE_TO_POINTER(i), NULL);
    }
}

static char *renew(void *holder, GError **err)
{
    return certificate_renew(&authority, *(char **)holder, TEST_LIFE_SECONDS / 3600.0, err);
}

static void on_renewed(void *unused)
{
    hub_refresh(hub);
}

static void on_call(const struct hub_peer *peer, uint64_t id, const struct link_call *call,
                    void *arg)
{
    if (authority.key && call->method->id == METHOD_RENEW_CERTIFICATE) {
        g_autofree char *certificate = renew((void *)&peer->certificate, NULL);

        /* A Renewal, too, has one text as its first field. */
        answer(peer->id, id, certificate);
        return;
    }
    g_autoptr(PbAuthenticateRequest) request =
        pb_unpack(PB_TYPE(AuthenticateRequest), call->body, NULL);
    const char *text = request->key_hash;
    g_autofree char *made = NULL;
    g_autoptr(GError) error = NULL;

    if (g_str_equal(text, "peers"))
        text = made = g_strdup_printf("%u", peers);
    else if (g_str_equal(text, "key"))
        text = peer->fingerprint;
    else if (g_str_equal(text, "who"))
        text = made =
            g_strdup_printf("%s %s %s %d", peer->name, call->caller ? call->caller->tenant : "-",
                            call->request_id, call->deadline != NO_DEADLINE);
    else if (g_ascii_isdigit(*text) && g_ascii_strtoull(text, NULL, 10) != ++last_number)
        fail(&error, CODE_ABORTED, "%s came out of order", text);
    else if (g_str_equal(text, "refuse"))
        fail(&error, CODE_NOT_FOUND, "as asked");

    if (error)
        hub_answer(hub, peer->id, id, NULL, error);
    else if (g_str_equal(text, "drop"))
        hub_drop(hub, peer->id);
    else if (g_str_equal(text, "down"))
        hub_step_down(hub);
    else if (g_str_has_prefix(text, "calls "))
        call_back(peer->id, id, g_ascii_strtoull(text + strlen("calls "), NULL, 10));
    else if (!g_str_equal(text, "ignore"))
        answer(peer->id, id, text);
}

static void on_joined(const struct hub_peer *peer, void *arg)
{
    peers++;
}

static void on_left(const struct hub_peer *peer, void *arg)
{
    peers--;
}

static void on_promotion(uv_signal_t *handle, int number)
{
    hub_lead(hub, "cluster", 100);
}

int scheduler_main(void *argv)
{
    char **args = argv;
    const struct renewal renewal = { &me, renew, on_renewed, &me.certificate };
    struct hub_config config = { args[1], &me, TEST_HEARTBEAT_MS, on_joined, on_left, on_call };
    uint64_t term = g_ascii_strtoull(args[2], NULL, 10);
    uv_signal_t promotion;

    me = (identity){ args[3], g_strdup(args[4]), args[5], args[6] };
    authority = (identity){ me.ca, me.ca, args[7] };
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!(hub = hub_start(&config, NULL)))
        return 1;
    if (authority.key)
        renewal_start(&renewal);
    if (term)
        hub_lead(hub, "cluster", term);
    uv_signal_init(loop_get(), &promotion);
    uv_signal_start(&promotion, on_promotion, SIGUSR1);
    close(STDOUT_FILENO);
    return !fiber_sleep(120000, NULL);
}

void scheduler_start(struct scheduler *self, uint64_t term)
{
    const identity *own = self->identity;
    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, term);
    char *argv[] = { "/proc/self/exe",
                     self->url,
                     number,
                     own->ca,
                     own->certificate,
                     own->key,
                     own->name,
                     self->authority ? self->authority->key : NULL,
                     NULL };
    int out;
    char byte;

    assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                         &self->pid, NULL, &out, NULL, NULL));
    assert_int_equal(read(out, &byte, 1), 0);
    close(out);
}

void scheduler_kill(struct scheduler *self)
{
    assert_int_equal(kill(self->pid, SIGKILL), 0);
    assert_int_equal(waitpid(self->pid, NULL, 0), self->pid);
}
