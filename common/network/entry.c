#include "common/network/entry.h"

#include <arpa/inet.h>
#include <string.h>

#define TEXT_MAX 1024
#define SHOWN_BYTES 80
#define LABEL_MAX 63

#define refuse(err, ...) fail(err, CODE_INVALID_ARGUMENT, __VA_ARGS__)

static bool parse_port(const char *text, struct net_entry *entry, GError **err)
{
    guint64 port = 0;

    entry->all_ports = g_str_equal(text, "*");
    if (!entry->all_ports && !g_ascii_string_to_unsigned(text, 10, 1, UINT16_MAX, &port, NULL))
        return refuse(err, "the port must be a number from 1 to 65535, or * for all");
    entry->port = (uint16_t)port;
    return true;
}

static bool parse_range(char *text, struct net_entry *entry, GError **err)
{
    char *slash = strchr(text, '/');
    guint64 prefix = 32;
    struct in_addr address;

    if (slash)
        *slash = '\0';
    if (inet_pton(AF_INET, text, &address) != 1)
        return refuse(err, "write an address as four numbers from 0 to 255, like 203.0.113.7");
    if (slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, 32, &prefix, NULL))
        return refuse(err, "after the / comes a prefix length from 0 to 32");
    entry->prefix = (unsigned)prefix;
    entry->address = ntohl(address.s_addr) & prefix_mask(entry->prefix);
    entry->all_ports = !entry->port;
    if (entry->address != ntohl(address.s_addr)) {
        g_autofree char *meant = entry_format(entry);

        return refuse(err, "the range does not start there; write %s, or the address alone", meant);
    }
    return true;
}

static bool check_labels(const char *name, GError **err)
{
    for (const char *label = name;; label++) {
        size_t length = strspn(label, G_CSET_a_2_z G_CSET_DIGITS "-_");

        if (label[length] == '*')
            return refuse(err, "a * may only stand first, as in *.example.com; for every host, "
                               "use the network mode full");
        if (label[length] && label[length] != '.')
            return refuse(err, "a name has only letters, digits, '-', '_' and dots; give each "
                               "entry by itself");
        if (length == 0 || length > LABEL_MAX)
            return refuse(err, "each part of a name has 1 to %d characters", LABEL_MAX);
        if (*label == '-' || label[length - 1] == '-')
            return refuse(err, "no part of a name starts or ends with '-'");
        label += length;
        if (!*label)
            return true;
    }
}

bool ends_in_number(const char *host)
{
    const char *dot = strrchr(host, '.');
    const char *last = dot ? dot + 1 : host;

    if (g_str_has_prefix(last, "0x"))
        return !last[2 + strspn(last + 2, G_CSET_DIGITS "abcdef")];
    return *last && !last[strspn(last, G_CSET_DIGITS)];
}

static bool parse_host(char *text, struct net_entry *entry, GError **err)
{
    bool wild = g_str_has_prefix(text, "*.");
    const char *host = wild ? text + strlen("*.") : text;

    if (!host[strspn(host, G_CSET_DIGITS "./")] && g_ascii_isdigit(*host) && !wild)
        return parse_range(text, entry, err);
    if (strchr(host, '/'))
        return refuse(err, "an entry has no path; give the host alone");

    g_autofree char *name = g_hostname_to_ascii(host);
    if (!name || strlen(name) > HOST_NAME_LENGTH_MAX + (size_t)g_str_has_suffix(name, "."))
        return refuse(err, "it is not a host name of up to %d characters", HOST_NAME_LENGTH_MAX);
    if (g_str_has_suffix(name, "."))
        name[strlen(name) - 1] = '\0';
    if (!check_labels(name, err))
        return false;
    if (ends_in_number(name))
        return refuse(err, "a name does not end in a number; write addresses like 203.0.113.7 or "
                           "203.0.113.0/24");
    g_snprintf(entry->name, sizeof entry->name, "%s%s", wild ? "." : "", name);
    return true;
}

static bool parse(const char *given, struct net_entry *entry, GError **err)
{
    if (strlen(given) > TEXT_MAX || !g_utf8_validate(given, -1, NULL))
        return refuse(err, "it is not a host name of up to %d characters", HOST_NAME_LENGTH_MAX);

    g_autofree char *text = g_strstrip(g_ascii_strdown(given, -1));
    char *colon = strchr(text, ':');

    if (!*text)
        return refuse(err, "it is empty; give a name, *.name, an address or a CIDR");
    if (strstr(text, "://"))
        return refuse(err,
                      "an entry is not a URL; give the host alone, with :PORT if it needs one");
    if (*text == '[' || colon != strrchr(text, ':'))
        return refuse(err, "sandboxes have no IPv6; give a name or an IPv4 address");
    if (colon)
        *colon = '\0';
    return (!colon || parse_port(colon + 1, entry, err)) && parse_host(text, entry, err);
}

bool entry_parse(const char *text, struct net_entry *entry, GError **err)
{
    *entry = (struct net_entry){ 0 };
    if (parse(text, entry, err))
        return true;

    g_autofree char *start = g_strndup(text, SHOWN_BYTES);
    g_autofree char *shown = g_strescape(start, NULL);
    return fail_within(err, "\"%s\": ", shown);
}

char *entry_format(const struct net_entry *entry)
{
    GString *text = g_string_new(*entry->name == '.' ? "*" : "");

    if (*entry->name) {
        g_string_append(text, entry->name);
    } else {
        struct in_addr address = { htonl(entry->address) };
        char dotted[INET_ADDRSTRLEN];

        g_string_append(text, inet_ntop(AF_INET, &address, dotted, sizeof dotted));
        if (entry->prefix < 32)
            g_string_append_printf(text, "/%u", entry->prefix);
    }
    if (entry->port)
        g_string_append_printf(text, ":%u", entry->port);
    else if (entry->all_ports && *entry->name)
        g_string_append(text, ":*");
    return g_string_free(text, false);
}
