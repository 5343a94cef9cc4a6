#include "nodeagent/storage/mirrors.h"

#include <string.h>

#define MATCHING (G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW)
#define APT_SOURCE "^[ \t]*+(?:deb(?:-src)?[ \t]|URIs:)([^#\r\n]*)"
#define NPM_REGISTRY "^[ \t]*+(?:@[^:\n]*+:)?registry[ \t]*+=([^#;\r\n]*)"
#define MIRRORS_MAX 32
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"
#define NAME_LENGTH_MAX 253

static char *host_of(const char *url)
{
    g_autoptr(GUri) uri =
        g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE | G_URI_FLAGS_ENCODED, NULL);

    if (!uri || !g_uri_get_host(uri) ||
        !g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri)))
        return NULL;
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(uri), -1);
    size_t length = strspn(host, NAME_LETTERS);
    return length && length <= NAME_LENGTH_MAX && !host[length]
               ? g_strdup_printf("%s:%d", host, g_uri_get_port(uri))
               : NULL;
}

/* The pattern's one group holds URLs, among other words. */
static char **find_hosts(const char *pattern, const char *settings, size_t *count)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, MATCHING, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();

    for (g_regex_match(regex, settings, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_fetch(match, 1);
        g_auto(GStrv) words = g_strsplit_set(line, " \t\"'", -1);

        for (char **word = words; *word && hosts->len < MIRRORS_MAX; word++) {
            g_autofree char *host = host_of(*word);

            if (host && !g_ptr_array_find_with_equal_func(hosts, host, g_str_equal, NULL))
                g_ptr_array_add(hosts, g_steal_pointer(&host));
        }
    }
    return (char **)g_ptr_array_steal(hosts, count);
}

void mirrors_record(PbTemplateManifest *manifest, const char *settings)
{
    bool named = g_regex_match_simple("^[ \t]*+registry[ \t]*+=", settings, MATCHING, 0);

    manifest->apt_hosts = find_hosts(APT_SOURCE, settings, &manifest->n_apt_hosts);
    manifest->npm_hosts = find_hosts(named ? NPM_REGISTRY : "(?|" NPM_REGISTRY "|" NPM_BUILT_IN ")",
                                     settings, &manifest->n_npm_hosts);
}
