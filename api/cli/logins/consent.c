#include "api/cli/logins/consent.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "api/cli/logins/oauth.h"
#include "api/cli/options/prompt.h"
#include "common/base/random.h"
#include "common/http/address.h"
#include "common/loop/io.h"

#define CONSENT_MINUTES 10
/* A browser may connect ahead of need, and say nothing. */
#define VISIT_MS 3000
#define VISIT_BYTES_MAX 65536
#define SECRET_BYTES 32

struct wait {
    io *listener;
    const char *state;
    GHashTable *answer; /* the query that came back with that state */
    struct waitq answered;
};

/* Anything on this machine can reach the port, so what lacks the state changes nothing. */
static bool offer(struct wait *self, const char *line)
{
    const char *query = (strchr(line, '?') ?: "?") + 1;
    g_autoptr(GHashTable) values = g_uri_parse_params(query, (gssize)strcspn(query, " #\r\n"), "&",
                                                      G_URI_PARAMS_WWW_FORM, NULL);
    const char *state = values ? g_hash_table_lookup(values, "state") : NULL;

    if (self->answer || !state || strlen(state) != strlen(self->state) ||
        CRYPTO_memcmp(state, self->state, strlen(state)) != 0)
        return false;
    self->answer = g_steal_pointer(&values);
    return true;
}

/* Only the query matters, and common/http's server would add a library to every start. */
static void receive_visit(struct wait *self, io *browser)
{
    g_auto(fiber_scope) limit = fiber_limit(VISIT_MS);
    g_autofree char *head = g_malloc0(VISIT_BYTES_MAX + 1);

    for (size_t used = 0; !strstr(head, "\r\n\r\n");) {
        size_t size = VISIT_BYTES_MAX - used;

        if (!size || !io_read(browser, head + used, &size, NULL) || !size)
            return;
        used += size;
    }
    head[strcspn(head, "\r")] = '\0';
    bool taken = offer(self, head);
    g_autofree char *page =
        g_strdup_printf("HTTP/1.1 %s\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n%s\n",
                        taken ? "200 OK" : "400 Bad Request",
                        taken ? "Paddock has the answer. Go back to the terminal."
                              : "This is not the login that Paddock is waiting for.");
    io_write(browser, page, strlen(page), NULL);
}

static void listen_for_browser(void *arg)
{
    struct wait *self = arg;

    while (!self->answer && io_wait(self->listener, UV_READABLE, NULL)) {
        int fd = accept4(io_fd(self->listener), NULL, NULL, SOCK_CLOEXEC);
        g_autoptr(io) browser = fd < 0 ? NULL : io_new(fd, NULL);

        if (browser)
            receive_visit(self, browser);
    }
    waitq_wake(&self->answered);
}

static void listen_for_paste(void *arg)
{
    struct wait *self = arg;

    say("if that browser is on another machine, it ends at a page that cannot be loaded; paste "
        "that page's address here");
    for (;;) {
        g_autofree char *line = prompt_secret("Address: ", NULL);

        if (!line || (!*line && !isatty(STDIN_FILENO)) || offer(self, line))
            break;
        say("that is not this login's answer; paste the whole address, from http://127.0.0.1");
    }
    waitq_wake(&self->answered);
}

static bool open_browser(const char *url)
{
    bool has_desktop = variable("DISPLAY") || variable("WAYLAND_DISPLAY");
    const char *argv[] = { variable("BROWSER") ?: has_desktop ? "xdg-open" : NULL, url, NULL };

    return *argv && g_spawn_async(NULL, (char **)argv, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                                      G_SPAWN_STDERR_TO_DEV_NULL,
                                  NULL, NULL, NULL, NULL);
}

static bool await_answer(struct wait *self, const char *url, bool no_browser, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit((int64_t)CONSENT_MINUTES * 60 * 1000);
    g_autoptr(fiber) browser = fiber_spawn(listen_for_browser, self);

    say("to log in, open this address in a browser:");
    say_line("%s", url);
    g_autoptr(fiber) paste =
        no_browser || !open_browser(url) ? fiber_spawn(listen_for_paste, self) : NULL;
    while (!self->answer)
        if (!waitq_wait(&self->answered, NULL))
            return fail(err, CODE_DEADLINE_EXCEEDED,
                        "no answer came in %d minutes; try again, with --no-browser if the browser "
                        "is on another machine",
                        CONSENT_MINUTES);
    return true;
}

static char *challenge_of(const char *verifier)
{
    uint8_t sum[SHA256_DIGEST_LENGTH];

    SHA256((const uint8_t *)verifier, strlen(verifier), sum);
    char *text = g_base64_encode(sum, sizeof sum);
    return g_strdelimit(g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_'), "=", '\0');
}

/* RFC 9207: a code from one issuer must not be sent to another. */
static bool check_answer(GHashTable *answer, const json_t *metadata, GError **err)
{
    const char *issuer = g_hash_table_lookup(answer, "iss");
    const char *error = g_hash_table_lookup(answer, "error");
    const char *detail = g_hash_table_lookup(answer, "error_description");
    bool promised =
        json_is_true(json_object_get(metadata, "authorization_response_iss_parameter_supported"));

    if (issuer ? !g_str_equal(issuer, text_of(metadata, "issuer")) : promised && !error)
        return fail(
            err, CODE_PERMISSION_DENIED,
            "the answer is not from the issuer %s, and was not used; tell the server's owner",
            text_of(metadata, "issuer"));
    return (!error && g_hash_table_contains(answer, "code")) ||
           fail(err, CODE_PERMISSION_DENIED,
                "the login was refused (%.64s%s%.200s); try again, or with other --scopes",
                error ?: "no code", detail ? ": " : "", detail ?: "");
}

json_t *consent_obtain(json_t *login, const json_t *metadata, const struct consent_options *options,
                       GError **err)
{
    g_autoptr(addresses) here = address_resolve("127.0.0.1", options->port, err);
    g_autoptr(io) listener = here ? io_listen(here->ai_addr, here->ai_addrlen, err) : NULL;

    if (!listener) {
        fail_within(err, "--port: listen on 127.0.0.1:%d: ", options->port);
        return NULL;
    }
    g_autofree char *address = address_of_socket(io_fd(listener));
    g_autofree char *state = random_id("", SECRET_BYTES), *verifier = random_id("", SECRET_BYTES);
    g_autofree char *challenge = challenge_of(verifier);
    const char *redirect = cell("http://%s/callback", address);
    const char *endpoint = text_of(metadata, "authorization_endpoint");
    g_autoptr(GString) query = g_string_new(NULL), form = g_string_new(NULL);
    struct wait wait = { listener, state };

    if (!oauth_enrol(login, metadata, redirect, err))
        return NULL;
    WEB_FORM(query, "response_type", "code", "client_id", text_of(login, "client_id"),
             "redirect_uri", redirect, "state", state, "code_challenge", challenge,
             "code_challenge_method", "S256", "resource", text_of(login, "resource"), "scope",
             text_of(login, "scope"));
    await_answer(&wait, cell("%s%c%s", endpoint, strchr(endpoint, '?') ? '&' : '?', query->str),
                 options->no_browser, err);
    g_autoptr(GHashTable) answer = wait.answer;
    if (!answer || !check_answer(answer, metadata, err))
        return NULL;
    WEB_FORM(form, "grant_type", "authorization_code", "code", g_hash_table_lookup(answer, "code"),
             "redirect_uri", redirect, "code_verifier", verifier);
    return oauth_tokens(login, form, 0, err);
}
