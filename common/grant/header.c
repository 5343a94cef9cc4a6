#include "common/grant/header.h"

#define BASIC "Basic "
#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z

/* They say where a message ends, hide a reply's text, or name another host, method or path. */
static const char *const gateways[] = {
    "Host",
    "Content-Length",
    "Transfer-Encoding",
    "Connection",
    "Keep-Alive",
    "Proxy-Connection",
    "Upgrade",
    "TE",
    "Trailer",
    "Accept-Encoding",
    "Sec-WebSocket-Extensions",
    "Forwarded",
    "X-Forwarded-Host",
    "X-Host",
    "X-Original-URL",
    "X-Rewrite-URL",
};

bool header_name_is_valid(const char *name)
{
    return *name && !name[strspn(name, LETTERS G_CSET_DIGITS "!#$%&'*+-.^_`|~")];
}

bool header_value_is_valid(const char *value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (g_ascii_iscntrl(value[i]) && value[i] != '\t')
            return false;
    return true;
}

static int folded(char letter)
{
    return letter == '_' ? '-' : g_ascii_tolower(letter);
}

bool header_name_is(const char *name, const char *other)
{
    for (; *name && folded(*name) == folded(*other); name++)
        other++;
    return !*name && !*other;
}

bool header_is_gateways(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(gateways); i++)
        if (header_name_is(name, gateways[i]))
            return true;
    return false;
}

static bool is_basic(const char *value)
{
    return g_ascii_strncasecmp(value, BASIC, strlen(BASIC)) == 0;
}

static char *basic_of(const char *pair)
{
    g_autofree char *encoded = g_base64_encode((const uint8_t *)pair, strlen(pair));

    return g_strconcat(BASIC, encoded, NULL);
}

char *header_format(const char *format, const char *secret)
{
    g_auto(GStrv) around = g_strsplit(format, VALUE_MARK, -1);
    g_autofree char *value = g_strjoinv(secret, around);

    /* Base64 has no colon, so a value with one is still to be encoded. */
    return is_basic(value) && strchr(value, ':') ? basic_of(value + strlen(BASIC))
                                                 : g_steal_pointer(&value);
}

static char *substitute_basic(const char *encoded, const char *placeholder, const char *secret)
{
    size_t size;
    g_autofree uint8_t *bytes = g_base64_decode(encoded, &size);
    g_autofree char *decoded = g_strndup((const char *)bytes, size);
    g_auto(GStrv) parts = g_strsplit(decoded, ":", 2);

    if (g_strv_length(parts) != 2 || !g_strv_contains((const char *const *)parts, placeholder))
        return NULL;
    g_autofree char *pair = g_str_equal(parts[1], placeholder)
                                ? g_strconcat(parts[0], ":", secret, NULL)
                                : g_strconcat(secret, ":", parts[1], NULL);
    return basic_of(pair);
}

char *header_substitute(const char *value, const char *placeholder, const char *secret)
{
    int scheme = (int)strspn(value, LETTERS "-");

    if (g_str_equal(value, placeholder))
        return g_strdup(secret);
    if (value[scheme] != ' ')
        return NULL;
    if (g_str_equal(value + scheme + 1, placeholder)) {
        g_autofree char *format = g_strdup_printf("%.*s " VALUE_MARK, scheme, value);

        return header_format(format, secret);
    }
    return is_basic(value) ? substitute_basic(value + strlen(BASIC), placeholder, secret) : NULL;
}
