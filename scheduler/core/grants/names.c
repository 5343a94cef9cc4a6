#include "scheduler/core/grants/names.h"

#include "common/base/text.h"
#include "scheduler/core/name.h"

#define SANDBOX_GRANTS_MAX 32

GPtrArray *grant_names(const PbSettings *settings, GError **err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < settings->n_grants; i++) {
        if (!name_check("grant", settings->grants[i], err))
            return NULL;
        if (!words_contain((char **)names->pdata, names->len, settings->grants[i]))
            g_ptr_array_add(names, settings->grants[i]);
        if (names->len > SANDBOX_GRANTS_MAX) {
            fail(err, CODE_INVALID_ARGUMENT, "grants: a sandbox may have up to %d",
                 SANDBOX_GRANTS_MAX);
            return NULL;
        }
    }
    g_ptr_array_sort(names, compare_names);
    return g_steal_pointer(&names);
}

static char *joined(const PbSettings *settings)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < settings->n_grants; i++)
        g_string_append_printf(text, i ? ", %s" : "%s", settings->grants[i]);
    return g_string_free(text, FALSE);
}

bool grant_names_match(const PbSettings *asked, const PbSettings *has, GError **err)
{
    if (!asked->n_grants)
        return true;
    g_autofree char *wanted = joined(asked);
    g_autofree char *held = joined(has);

    return g_str_equal(wanted, held) || fail(err, CODE_FAILED_PRECONDITION, "%s%s, not %s",
                                             *held ? "the grants " : "no grants", held, wanted);
}
