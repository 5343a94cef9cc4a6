#include "images/guest/code/drivers.h"

#include "common/base/marks.h"

extern const char python_source[], javascript_source[];

const struct driver *driver_find(const char *language, GError **err)
{
    static const struct driver python = { "python", "python3", python_source };
    static const struct driver javascript = { "javascript", "node", javascript_source };
    static const struct {
        const char *name;
        const struct driver *driver;
    } names[] = {
        { "", &python },       { "python", &python },   { "javascript", &javascript },
        { "js", &javascript }, { "node", &javascript },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(language, names[i].name) == 0)
            return names[i].driver;
    fail(err, CODE_INVALID_ARGUMENT,
         BAD_LANGUAGE "a context is for python or javascript; run other code as a command");
    return NULL;
}
