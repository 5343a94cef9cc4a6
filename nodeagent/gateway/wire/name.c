#include "nodeagent/gateway/wire/name.h"

#include <glib.h>
#include <string.h>

#define LABEL_MAX 63

bool name_read(const char *text, size_t size, char name[static NAME_SIZE])
{
    size_t label = 0;

    if (size && text[size - 1] == '.')
        size--;
    if (size >= NAME_SIZE || memchr(text, '\0', size))
        return false;
    for (size_t i = 0; i < size; i++)
        name[i] = g_ascii_tolower(text[i]);
    name[size] = '\0';
    if (g_hostname_is_ip_address(name)) {
        *name = '\0';
        return true;
    }
    for (const char *c = name; *c; c++) {
        if (*c == '.' ? !label : !g_ascii_isalnum(*c) && *c != '-' && *c != '_')
            return false;
        label = *c == '.' ? 0 : label + 1;
        if (label > LABEL_MAX)
            return false;
    }
    return label > 0;
}

bool name_read_authority(const char *text, char name[static NAME_SIZE])
{
    bool bracketed = *text == '[';
    size_t size = strcspn(text + bracketed, bracketed ? "]" : ":");
    const char *rest = text + bracketed + size;

    if (bracketed && *rest++ != ']')
        return false;
    if (*rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789");
    return !*rest && name_read(text + bracketed, size, name) && !(bracketed && *name);
}
