#include "common/policy/charter.h"

#include "common/base/marks.h"

#define CACHE_MAX 128

static void clear(void *arg)
{
    charter *self = arg;

    for (size_t i = 0; i < self->rule_count; i++)
        pattern_free(self->rules[i].pattern);
    g_free(self->rules);
    g_strfreev(self->hosts);
    g_strfreev(self->tools);
    g_ptr_array_unref(self->notes);
    yml_free(self->source);
}

void charter_unref(charter *self)
{
    g_rc_box_release_full(self, clear);
}

bool charter_find(const char *text, charter **found, GError **err)
{
    static GHashTable *cache;

    if (!*text)
        return true;
    if (!cache)
        cache =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)charter_unref);
    charter *known = g_hash_table_lookup(cache, text);

    if (!known) {
        if (!(known = charter_read(text, err)))
            return fail_within(err, "policy: ");
        if (g_hash_table_size(cache) == CACHE_MAX)
            g_hash_table_remove_all(cache);
        g_hash_table_insert(cache, g_strdup(text), known);
    }
    *found = g_rc_box_acquire(known);
    return true;
}

bool charters_find(const char *tenants, const char *own, charters *found, GError **err)
{
    return charter_find(tenants, &found->of[CHARTER_OF_TENANT], err) &&
           charter_find(own, &found->of[CHARTER_OF_SANDBOX], err);
}

void charters_clear(charters *self)
{
    for (int i = 0; i < CHARTER_COUNT; i++)
        g_clear_pointer(&self->of[i], charter_unref);
}

bool charter_lists_tool(const charter *self, const char *name)
{
    const char *const *tools = (const char *const *)self->tools;

    return tools && (g_strv_contains(tools, name) || g_strv_contains(tools, "*"));
}

void charter_set_denial(const charters *all, int which, GError **err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *name = g_utf8_substring(all->of[which]->name, 0,
                                             MIN(g_utf8_strlen(all->of[which]->name, -1), 100));

    error_set(err, CODE_PERMISSION_DENIED, POLICY_DENIAL "\"%s\"%s: %s", name,
              which == CHARTER_OF_TENANT ? ", which the operator set for this tenant" : "", why);
}
