#include "common/run/package.h"

#include <string.h>

#define PACKAGES_MAX 256
#define PACKAGE_LENGTH_MAX 256

/* A name and perhaps versions, so never an option, a path, an archive or a URL. */
static const struct manager {
    const char *prefix;
    const char *pattern;
    const char *example;
} managers[PACKAGE_MANAGERS] = {
    [PACKAGE_PIP] = { "pip:", "^[a-z0-9][\\w.-]*(\\[[\\w.,-]+\\])?( ?[<>=!~][\\w<>=!~.,*+ -]*)?$",
                      "requests or 'requests[socks]>=2.31'" },
    [PACKAGE_NPM] = { "npm:",
                      "^(@[a-z0-9][\\w.-]*/)?[a-z0-9][\\w.-]*(@[\\w<>=^~*][\\w<>=^~*.+| -]*)?$",
                      "left-pad or @types/node@20" },
};

static bool suits(const struct manager *manager, const char *name)
{
    GRegexCompileFlags flags = G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY;

    return strlen(name) <= PACKAGE_LENGTH_MAX && g_str_is_ascii(name) &&
           g_regex_match_simple(manager->pattern, name, flags, 0) &&
           !g_regex_match_simple("\\.(whl|zip|tar|tgz|tar\\.\\w+)(\\[|$)", name, flags, 0);
}

/* Steps past a prefix that names the manager. */
static enum package_manager manager_of(const char **name, enum package_manager usual)
{
    for (enum package_manager each = 0; each < PACKAGE_MANAGERS; each++)
        if (g_str_has_prefix(*name, managers[each].prefix)) {
            *name += strlen(managers[each].prefix);
            return each;
        }
    return usual;
}

static bool check(const struct manager *manager, const char *name, GError **err)
{
    g_autofree char *start = g_strndup(name, 80);
    g_autofree char *shown = g_strescape(start, NULL);

    return suits(manager, name) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "packages: \"%s\" is not a name for %.3s; give one at a time, such as %s, and put "
                "pip: or npm: before it to choose",
                shown, manager->prefix, manager->example);
}

void package_lists_clear(package_lists *self)
{
    for (size_t i = 0; i < PACKAGE_MANAGERS; i++)
        g_clear_pointer(&self->names[i], g_ptr_array_unref);
}

bool packages_sort(const PbRunRequest *request, enum package_manager usual, package_lists *lists,
                   GError **err)
{
    for (size_t i = 0; i < request->n_packages; i++) {
        const char *name = request->packages[i];
        enum package_manager manager = manager_of(&name, usual);

        if (!check(&managers[manager], name, err))
            return false;
        lists->names[manager] = lists->names[manager] ?: g_ptr_array_new();
        g_ptr_array_add(lists->names[manager], (char *)name);
    }
    return true;
}

bool packages_check(const PbRunRequest *request, GError **err)
{
    if (request->n_packages > PACKAGES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "packages: %zu is too many; give up to %d",
                    request->n_packages, PACKAGES_MAX);
    for (size_t i = 0; i < request->n_packages; i++) {
        const char *name = request->packages[i];
        enum package_manager likely =
            suits(&managers[PACKAGE_NPM], name) ? PACKAGE_NPM : PACKAGE_PIP;
        enum package_manager manager = manager_of(&name, likely);

        if (!check(&managers[manager], name, err))
            return false;
    }
    return true;
}
