#include "common/network/bundle.h"

#include <string.h>

#include "common/network/policy.h"

#define URL_MAX 2048
#define TEMPLATE_HOSTS_MAX 64

static const struct bundle {
    const char *name;
    const char *hosts[8];
    const char *variables[3];
} bundles[] = {
    { "pypi", { "pypi.org", "files.pythonhosted.org" }, { "PIP_INDEX_URL", "UV_DEFAULT_INDEX" } },
    { "npm", { NULL }, { "npm_config_registry" } },
    { "cargo", { "crates.io", "index.crates.io", "static.crates.io" } },
    { "go", { "proxy.golang.org", "sum.golang.org" }, { "GOPROXY" } },
    { "debian" },
    { "github",
      { "github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com",
        "objects.githubusercontent.com", "release-assets.githubusercontent.com",
        "github-cloud.githubusercontent.com" } },
};

static const struct bundle *find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bundles); i++)
        if (g_str_equal(name, bundles[i].name))
            return &bundles[i];
    return NULL;
}

bool is_bundle(const char *word)
{
    return find(word) != NULL;
}

static char *mirror_entry(const PbMirror *mirror, GError **err)
{
    g_autoptr(GUri) url = g_uri_parse(mirror->url, G_URI_FLAGS_ENCODED, NULL);
    bool secure = url && g_str_equal(g_uri_get_scheme(url), "https");

    if (!url || !(secure || g_str_equal(g_uri_get_scheme(url), "http")) || !g_uri_get_host(url) ||
        strlen(mirror->url) > URL_MAX || strpbrk(mirror->url, "* \t\r\n")) {
        fail(err, CODE_INVALID_ARGUMENT, "give a URL such as https://mirror.example.com/simple");
        return NULL;
    }
    if (g_uri_get_userinfo(url)) {
        fail(err, CODE_INVALID_ARGUMENT,
             "guests would see the login in its URL; leave it out, and add it with a grant");
        return NULL;
    }
    int usual = secure ? 443 : 80;
    int port = g_uri_get_port(url) < 0 ? usual : g_uri_get_port(url);
    g_autofree char *text = g_strdup_printf("%s:%d", g_uri_get_host(url), port);
    return policy_entry_canonical(text, err);
}

bool mirror_check(const PbMirror *mirror, GError **err)
{
    if (!is_bundle(mirror->bundle))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "mirrors: \"%.64s\" is not a bundle; there are " BUNDLE_NAMES, mirror->bundle);
    g_autofree char *entry = mirror_entry(mirror, err);
    return entry || fail_within(err, "the mirror of %s: ", mirror->bundle);
}

/* Or pip would ignore an index without TLS. It compares the port as the URL writes it. */
static GStrv let_pip_use(GStrv env, const char *index)
{
    static const char plain[] = "http://";

    if (!index || g_ascii_strncasecmp(index, plain, strlen(plain)) != 0)
        return env;
    const char *start = index + strlen(plain);
    g_autofree char *host = g_ascii_strdown(start, (gssize)strcspn(start, "/?#"));
    return g_environ_setenv(env, "PIP_TRUSTED_HOST", host, TRUE);
}

GStrv mirror_variables(PbMirror *const *mirrors, size_t count)
{
    GStrv env = g_new0(char *, 1);

    for (size_t i = 0; i < count; i++) {
        const struct bundle *bundle = find(mirrors[i]->bundle);

        for (size_t j = 0; bundle && bundle->variables[j]; j++)
            env = g_environ_setenv(env, bundle->variables[j], mirrors[i]->url, FALSE);
    }
    return let_pip_use(env, g_environ_getenv(env, "PIP_INDEX_URL"));
}

static void add_unless_null(GPtrArray *entries, char *entry)
{
    if (entry)
        g_ptr_array_add(entries, entry);
}

/* Only single hosts: an image must not turn a bundle into a wildcard or a range. */
static void add_template_hosts(struct word_list hosts, GPtrArray *entries)
{
    for (size_t i = 0; i < MIN(hosts.count, TEMPLATE_HOSTS_MAX); i++) {
        g_autofree char *entry = policy_entry_canonical(hosts.words[i], NULL);

        if (entry && strchr(entry, ':') && !strpbrk(entry, "*/"))
            g_ptr_array_add(entries, g_steal_pointer(&entry));
    }
}

void bundle_expand(const char *word, const struct bundle_sources *sources, GPtrArray *entries)
{
    const struct bundle *bundle = find(word);
    unsigned before = entries->len;

    if (!bundle) {
        g_ptr_array_add(entries, g_strdup(word));
        return;
    }
    for (size_t i = 0; i < sources->cluster->n_mirrors; i++)
        if (g_str_equal(sources->cluster->mirrors[i]->bundle, word))
            add_unless_null(entries, mirror_entry(sources->cluster->mirrors[i], NULL));
    bool mirrored = entries->len > before && !sources->denying;
    for (const char *const *host = bundle->hosts; *host && !mirrored; host++)
        g_ptr_array_add(entries, g_strdup(*host));
    if (g_str_equal(word, "npm"))
        add_template_hosts(sources->npm_hosts, entries);
    if (g_str_equal(word, "debian"))
        add_template_hosts(sources->apt_hosts, entries);
}
