#include "api/cli/files/remote.h"

#include "api/cli/base/values.h"

#define PROGRESS_EVERY_MS 100
#define SMALL_TOTAL ((uint64_t)10 << 20)

static char *user;

const GOptionEntry file_user_options[] = {
    OPTION_TEXT("user", &user, "USER", "Act in the sandbox as this user, such as root"),
    { 0 },
};

bool is_remote(const char *word)
{
    size_t length = strcspn(word, ":/");

    return length > 0 && word[length] == ':';
}

static stream *open_call(void *api, enum method_id method, GError **err)
{
    return client_open(api, method, err);
}

static void show_progress(const char *doing, uint64_t done, uint64_t total)
{
    static int64_t next_ms;
    unsigned shift = MAX(done, total) < SMALL_TOTAL ? 10 : 20;

    if (now_ms() < next_ms)
        return;
    next_ms = now_ms() + PROGRESS_EVERY_MS;
    say_progress(done >> shift, MAX(done, total) >> shift, "%s, %s", shift == 10 ? "KiB" : "MiB",
                 doing);
}

struct peer peer_of(client *api, char *sandbox)
{
    return (struct peer){ open_call, api, sandbox, .progress = show_progress };
}

bool remote_open(remote *self, const char *word, GError **err)
{
    if (!word || !is_remote(word))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "no file in a sandbox was named; give one as NAME:PATH or ID:PATH");
    if (!g_utf8_validate(word, -1, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the path in the sandbox is not UTF-8; name the folder that holds it");
    if (!(self->api = client_find(err)))
        return false;
    self->path = strchr(word, ':') + 1;
    self->peer = peer_of(self->api, g_strndup(word, self->path - 1 - word));
    return parse_text("--user", user, &self->peer.user, err);
}

void remote_clear(remote *self)
{
    g_clear_pointer(&self->api, client_free);
    g_free(self->peer.sandbox);
}
