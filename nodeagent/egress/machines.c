#include "nodeagent/egress/machines.h"

#include <arpa/inet.h>
#include <uv.h>

#include "common/http/address.h"

static GHashTable *answers(void)
{
    static GHashTable *by_host;

    return by_host = by_host
                         ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                  (GDestroyNotify)g_strfreev);
}

GStrv machine_own_addresses(void)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    uv_interface_address_t *all = NULL;
    int count = 0;

    uv_interface_addresses(&all, &count);
    for (int i = 0; i < count; i++)
        if (!all[i].is_internal && all[i].address.address4.sin_family == AF_INET)
            g_strv_builder_add(texts, inet_ntoa(all[i].address.address4.sin_addr));
    uv_free_interface_addresses(all, count);
    return g_strv_builder_end(texts);
}

bool machine_look_up(const char *host)
{
    g_autoptr(addresses) found = address_resolve(host, 0, NULL);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();

    if (!found)
        return false;
    for (const addresses *each = found; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            g_strv_builder_add(texts, inet_ntoa(((struct sockaddr_in *)each->ai_addr)->sin_addr));

    GStrv answer = g_strv_builder_end(texts);
    const char *const *last = g_hash_table_lookup(answers(), host);
    bool is_new = !last || g_strv_length((GStrv)last) != g_strv_length(answer);
    /* In any order, as resolvers rotate them. */
    for (char **text = answer; !is_new && *text; text++)
        is_new = !g_strv_contains(last, *text);
    g_hash_table_insert(answers(), g_strdup(host), answer);
    return is_new;
}

bool machine_add_addresses(const char *host, GPtrArray *texts)
{
    if (!g_hash_table_contains(answers(), host))
        machine_look_up(host);

    char **answer = g_hash_table_lookup(answers(), host);
    for (char **text = answer; text && *text; text++)
        g_ptr_array_add(texts, g_strdup(*text));
    return answer != NULL;
}
