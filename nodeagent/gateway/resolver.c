#include "nodeagent/gateway/resolver.h"

/* What replaces these calls is not in Debian 12's c-ares. */
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <netdb.h>
#include <sys/stat.h>

#include "common/loop/fiber.h"

/* Doubled for the second try. A guest's resolver gives up after 10 s. */
#define TIMEOUT_MS 2500
#define TRIES 2
#define TTL_MAX 300

static ares_channel channel;
static char *listed;              /* the operator's servers, as c-ares takes them */
static struct timespec file_time; /* of RESOLV_CONF, when it was read */
static GHashTable *polls;         /* by descriptor */
static uv_timer_t timer;

/* Counted: c-ares calls back even if the fiber that asked has gone. */
struct pending {
    bool answered;
    int status;
    ldns_pkt *answer;
    struct waitq done;
};

static void on_timer(uv_timer_t *handle);

static void set_timer(void)
{
    struct timeval wait;

    if (ares_timeout(channel, NULL, &wait))
        uv_timer_start(&timer, on_timer, wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1, 0);
    else
        uv_timer_stop(&timer);
}

static void on_timer(uv_timer_t *handle)
{
    ares_process_fd(channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    set_timer();
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    int fd = GPOINTER_TO_INT(poll->data);

    ares_process_fd(channel, status < 0 || events & UV_READABLE ? fd : ARES_SOCKET_BAD,
                    status < 0 || events & UV_WRITABLE ? fd : ARES_SOCKET_BAD);
    /* libuv stops at an error, such as a server's closed port, and c-ares may keep the socket. */
    if (status < 0 && g_hash_table_lookup(polls, poll->data) == poll)
        uv_poll_start(poll, UV_READABLE, on_ready);
    set_timer();
}

static void close_poll(void *poll)
{
    uv_close(poll, (uv_close_cb)g_free);
}

static void on_interest(void *unused, ares_socket_t fd, int reads, int writes)
{
    uv_poll_t *poll = g_hash_table_lookup(polls, GINT_TO_POINTER(fd));

    if (!reads && !writes) {
        g_hash_table_remove(polls, GINT_TO_POINTER(fd));
        return;
    }
    if (!poll) {
        poll = g_new0(uv_poll_t, 1);
        uv_poll_init(loop_get(), poll, fd);
        poll->data = GINT_TO_POINTER(fd);
        g_hash_table_insert(polls, poll->data, poll);
    }
    uv_poll_start(poll, (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0), on_ready);
}

/* Keeps the channel unless the servers may have changed, as a laptop's do with its network. */
static bool open_channel(GError **err)
{
    struct ares_options options = { .timeout = TIMEOUT_MS,
                                    .tries = TRIES,
                                    .sock_state_cb = on_interest };
    struct stat file = { 0 };

    if (!*listed)
        stat(RESOLV_CONF, &file);
    if (channel && memcmp(&file.st_mtim, &file_time, sizeof file_time) == 0)
        return true;
    file_time = file.st_mtim;
    uv_timer_stop(&timer);
    g_clear_pointer(&channel, ares_destroy);
    int status = ares_init_options(&channel, &options,
                                   ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    if (status == ARES_SUCCESS && *listed)
        status = ares_set_servers_ports_csv(channel, listed);
    if (status == ARES_SUCCESS)
        return true;
    g_clear_pointer(&channel, ares_destroy);
    return fail(err, CODE_INVALID_ARGUMENT, "use the DNS servers %s: %s",
                *listed ? listed : "of " RESOLV_CONF, ares_strerror(status));
}

bool resolver_use(char *const *servers, size_t count, GError **err)
{
    g_autoptr(GString) list = g_string_new(NULL);

    if (!polls) {
        polls = g_hash_table_new_full(NULL, NULL, NULL, close_poll);
        uv_timer_init(loop_get(), &timer);
    }
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "", servers[i]);
    if (g_strcmp0(listed, list->str) != 0) {
        g_clear_pointer(&channel, ares_destroy);
        g_free(listed);
        listed = g_strdup(list->str);
    }
    return open_channel(err);
}

static void clear_pending(void *pending)
{
    ldns_pkt_free(((struct pending *)pending)->answer);
}

static void on_answer(void *arg, int status, int timeouts, unsigned char *data, int size)
{
    struct pending *pending = arg;

    pending->answered = true;
    pending->status = status;
    if (status == ARES_ENODATA)
        pending->answer = ldns_pkt_new();
    else if (status == ARES_SUCCESS &&
             ldns_wire2pkt(&pending->answer, data, size) != LDNS_STATUS_OK)
        pending->status = ARES_EBADRESP;
    waitq_wake(&pending->done);
    g_rc_box_release_full(pending, clear_pending);
}

ldns_pkt *resolver_ask(const char *name, ldns_rr_type type, GError **err)
{
    if (!fiber_check(err) || !open_channel(err))
        return NULL;
    struct pending *pending = g_rc_box_new0(struct pending);

    ares_query(channel, name, LDNS_RR_CLASS_IN, type, on_answer, g_rc_box_acquire(pending));
    uv_update_time(loop_get());
    set_timer();
    if ((pending->answered || waitq_wait(&pending->done, err)) && !pending->answer) {
        if (pending->status == ARES_ENOTFOUND)
            fail(err, CODE_NOT_FOUND, "the name does not exist");
        else
            fail(err, CODE_UNAVAILABLE, "the lookup failed: %s", ares_strerror(pending->status));
    }
    ldns_pkt *answer = g_steal_pointer(&pending->answer);
    g_rc_box_release_full(pending, clear_pending);
    return answer;
}

static void add_address(struct resolution *found, const void *address)
{
    if (found->count < ADDRESSES_MAX)
        found->addresses[found->count++] = ldns_read_uint32(address);
}

static bool find_in_hosts(const char *name, struct resolution *found)
{
    struct hostent *host = NULL;

    if (*listed || !channel ||
        ares_gethostbyname_file(channel, name, AF_INET, &host) != ARES_SUCCESS)
        return false;
    for (char **address = host->h_addr_list; *address; address++)
        add_address(found, *address);
    ares_free_hostent(host);
    return true;
}

bool resolver_find(const char *name, struct resolution *found, GError **err)
{
    uint32_t ttl = TTL_MAX;

    *found = (struct resolution){ 0 };
    if (find_in_hosts(name, found))
        return true;
    g_autoptr(ldns_pkt) answer = resolver_ask(name, LDNS_RR_TYPE_A, err);
    if (!answer)
        return false;
    /* Aliases come with what they lead to. */
    for (size_t i = 0; i < ldns_rr_list_rr_count(ldns_pkt_answer(answer)); i++) {
        const ldns_rr *record = ldns_rr_list_rr(ldns_pkt_answer(answer), i);
        const ldns_rdf *value = ldns_rr_rdf(record, 0);

        ttl = MIN(ttl, ldns_rr_ttl(record));
        if (ldns_rr_get_type(record) == LDNS_RR_TYPE_A && value &&
            ldns_rdf_size(value) == sizeof(uint32_t))
            add_address(found, ldns_rdf_data(value));
    }
    found->expires_ms = found->count ? now_ms() + ttl * INT64_C(1000) : 0;
    return true;
}
