#include "common/network/rules.h"

#include <string.h>

static const uint16_t web_ports[] = { 80, 443 };

/* Each table leads to a set of ports, in which UNNAMED_PORT stands for all. */
struct rules {
    GHashTable *names;
    GHashTable *ranges; /* by range_key */
    uint64_t prefixes;  /* a bit for each length in use */
};

static void *range_key(uint32_t address, unsigned prefix)
{
    return GSIZE_TO_POINTER((uint64_t)prefix << 32 | (address & prefix_mask(prefix)));
}

static GHashTable *ports_for(rules *self, const struct net_entry *entry)
{
    void *range = range_key(entry->address, entry->prefix);
    GHashTable *ports = *entry->name ? g_hash_table_lookup(self->names, entry->name)
                                     : g_hash_table_lookup(self->ranges, range);

    if (ports)
        return ports;
    ports = g_hash_table_new(NULL, NULL);
    if (*entry->name) {
        g_hash_table_insert(self->names, g_strdup(entry->name), ports);
    } else {
        g_hash_table_insert(self->ranges, range, ports);
        self->prefixes |= UINT64_C(1) << entry->prefix;
    }
    return ports;
}

rules *rules_new(char *const *entries, size_t count, enum bare_name bare, GError **err)
{
    GDestroyNotify free_ports = (GDestroyNotify)g_hash_table_unref;
    g_autoptr(rules) self = g_new0(rules, 1);

    self->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_ports);
    self->ranges = g_hash_table_new_full(NULL, NULL, NULL, free_ports);
    for (size_t i = 0; i < count; i++) {
        struct net_entry entry;

        if (!entry_parse(entries[i], &entry, err))
            return NULL;

        GHashTable *ports = ports_for(self, &entry);
        if (entry.port || entry.all_ports || bare == BARE_IS_ALL_PORTS)
            g_hash_table_add(ports, GUINT_TO_POINTER(entry.port));
        else
            for (size_t j = 0; j < G_N_ELEMENTS(web_ports); j++)
                g_hash_table_add(ports, GUINT_TO_POINTER(web_ports[j]));
    }
    return g_steal_pointer(&self);
}

void rules_free(rules *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->names);
    g_hash_table_unref(self->ranges);
    g_free(self);
}

static bool holds(GHashTable *table, const void *key, uint16_t port)
{
    GHashTable *ports = g_hash_table_lookup(table, key);

    return ports && (g_hash_table_contains(ports, GUINT_TO_POINTER(UNNAMED_PORT)) ||
                     g_hash_table_contains(ports, GUINT_TO_POINTER(port)));
}

/* From a name to the wildcards that match it: "a.b.c", ".b.c", ".c", NULL. */
static const char *wider(const char *key)
{
    return *key ? strchr(key + 1, '.') : NULL;
}

static bool match_name(const rules *self, const char *name, uint16_t port)
{
    for (const char *key = name; key; key = wider(key))
        if (holds(self->names, key, port))
            return true;
    return false;
}

static bool match_range(const rules *self, uint32_t address, unsigned longest, uint16_t port)
{
    for (unsigned prefix = 0; prefix <= longest; prefix++)
        if (self->prefixes >> prefix & 1 && holds(self->ranges, range_key(address, prefix), port))
            return true;
    return false;
}

bool rules_match(const rules *self, const char *name, uint32_t address, uint16_t port)
{
    return name ? match_name(self, name, port) : match_range(self, address, 32, port);
}

bool rules_single_out(const rules *self, uint32_t address, uint16_t port)
{
    return holds(self->ranges, range_key(address, 32), port);
}

bool rules_cover(const rules *self, const struct net_entry *entry)
{
    if (!*entry->name)
        return match_range(self, entry->address, entry->prefix, entry->port);
    if (entry->port || entry->all_ports)
        return match_name(self, entry->name, entry->port);
    for (size_t i = 0; i < G_N_ELEMENTS(web_ports); i++)
        if (!match_name(self, entry->name, web_ports[i]))
            return false;
    return true;
}

static void list_port(void *key, void *value, void *ports)
{
    uint16_t port = (uint16_t)GPOINTER_TO_UINT(key);

    g_array_append_val(ports, port);
}

void rules_list_ports(const rules *self, const char *name, GArray *ports)
{
    for (const char *key = name; key; key = wider(key)) {
        GHashTable *found = g_hash_table_lookup(self->names, key);

        if (found)
            g_hash_table_foreach(found, list_port, ports);
    }
}
