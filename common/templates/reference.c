#include "common/templates/reference.h"

#define HUB "docker.io"
#define HUB_LIBRARY "library/"
#define HTTPS_PORT 443
#define REFERENCE_MAX 512

#define LABEL "[a-z0-9]++(?:-++[a-z0-9]++)*+"
#define HOST "(?:" LABEL "(?:\\." LABEL ")*+|\\[[0-9a-f:]++\\])(?::[1-9][0-9]{0,4})?"
#define COMPONENT "[a-z0-9]++(?:(?:\\.|__?|-++)[a-z0-9]++)*+"
#define REPOSITORY "(" COMPONENT "(?:/" COMPONENT ")*+)"
#define VERSION "(:[A-Za-z0-9_][A-Za-z0-9_.-]{0,127})?(@sha256:[0-9a-f]{64})?"

static GRegex *compiled(GRegex **kept, const char *pattern)
{
    if (g_once_init_enter(kept))
        g_once_init_leave(kept, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return *kept;
}

/* Gives the host's length. */
static size_t split_port(const char *address, unsigned *port)
{
    const char *colon = strrchr(address, ':');
    bool has_port = colon && !strchr(colon, ']');

    *port = has_port ? g_ascii_strtoull(colon + 1, NULL, 10) : HTTPS_PORT;
    return has_port ? (size_t)(colon - address) : strlen(address);
}

char *registry_parse(const char *text, bool pattern, GError **err)
{
    static const char *const hub_names[] = { "index." HUB, "registry-1." HUB, NULL };
    static GRegex *form;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const char *host = pattern && g_str_has_prefix(lower, "*.") ? lower + strlen("*.") : lower;
    unsigned port;
    size_t length = split_port(lower, &port);

    if (length > REFERENCE_MAX / 2 || port > UINT16_MAX ||
        !g_regex_match(compiled(&form, "\\A" HOST "\\z"), host, 0, NULL)) {
        fail(err, CODE_INVALID_ARGUMENT,
             "\"%.80s\" is not a registry; give HOST or HOST:PORT%s, with no scheme or path", text,
             pattern ? ", or *.HOST" : "");
        return NULL;
    }
    return g_strv_contains(hub_names, lower) ? g_strdup(HUB) : g_steal_pointer(&lower);
}

bool is_reference(const char *text)
{
    return strpbrk(text, ":/@") != NULL;
}

/* The length of its first part, if that is a host and not the start of a repository; or 0. */
static size_t host_length(const char *text)
{
    size_t length = strcspn(text, "/");
    bool is_host = strcspn(text, ".:") < length || g_str_has_prefix(text, "localhost/");

    return text[length] && is_host ? length : 0;
}

static reference *reference_new(const char *registry, const char *path, const char *version)
{
    bool on_hub = g_str_equal(registry, HUB);
    reference *self = g_new(reference, 1);

    if (on_hub && g_str_has_prefix(path, HUB_LIBRARY) && !strchr(path + strlen(HUB_LIBRARY), '/'))
        path += strlen(HUB_LIBRARY);
    self->registry = g_strdup(registry);
    self->repository = g_strconcat(on_hub && !strchr(path, '/') ? HUB_LIBRARY : "", path, NULL);
    self->version = g_strdup(version);
    self->full = g_strconcat(registry, "/", self->repository, version, NULL);
    self->name =
        on_hub && !host_length(path) ? g_strconcat(path, version, NULL) : g_strdup(self->full);
    return self;
}

reference *reference_parse(const char *text, GError **err)
{
    static GRegex *form;
    size_t length = host_length(text);
    g_autofree char *host = length ? g_strndup(text, length) : g_strdup(HUB);
    g_autofree char *registry = registry_parse(host, false, NULL);
    g_autoptr(GMatchInfo) parts = NULL;

    if (!registry || strlen(text) > REFERENCE_MAX ||
        !g_regex_match(compiled(&form, "\\A" REPOSITORY VERSION "\\z"),
                       length ? text + length + 1 : text, 0, &parts)) {
        fail(err, CODE_INVALID_ARGUMENT,
             "\"%.80s\" is not an image's reference; write [HOST[:PORT]/]REPOSITORY[:TAG] or "
             "[HOST[:PORT]/]REPOSITORY@sha256:HEX, with the repository in lower case",
             text);
        return NULL;
    }
    g_auto(GStrv) found = g_match_info_fetch_all(parts);
    /* Whichever came last: a digest makes a tag beside it meaningless. */
    const char *version = found[2] ? found[g_strv_length(found) - 1] : ":latest";

    return reference_new(registry, found[1], version);
}

void reference_free(reference *self)
{
    g_free(self->registry);
    g_free(self->repository);
    g_free(self->version);
    g_free(self->full);
    g_free(self->name);
    g_free(self);
}

static bool covers(const char *pattern, const char *host, size_t length, unsigned port)
{
    bool wild = *pattern == '*';
    unsigned its_port;
    size_t fixed = split_port(pattern + wild, &its_port);

    return its_port == port && (wild ? length > fixed : length == fixed) &&
           g_ascii_strncasecmp(pattern + wild, host + length - fixed, fixed) == 0;
}

bool registries_allow(const char *const *patterns, const char *host, unsigned port)
{
    g_autofree char *spelled =
        g_strdup_printf(strchr(host, ':') && *host != '[' ? "[%s]" : "%s", host);

    for (; *patterns; patterns++)
        if (covers(*patterns, spelled, strlen(spelled), port))
            return true;
    return false;
}

bool registries_include(const char *const *patterns, const char *registry)
{
    unsigned port;
    g_autofree char *host = g_strndup(registry, split_port(registry, &port));

    return registries_allow(patterns, host, port);
}
