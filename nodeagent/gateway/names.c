#include "nodeagent/gateway/names.h"

#include "common/loop/loop.h"
#include "nodeagent/network/layout.h"

#define STAND_INS_MASK (UINT32_MAX >> STAND_INS_PREFIX)
/* 2^32 over the golden ratio, which spreads names that differ by a letter. */
#define SPREAD 2654435769U

struct names {
    GHashTable *by_name; /* owns them */
    GHashTable *by_address;
    GQueue by_use;
};

uint32_t stand_in_for(const char *name)
{
    return STAND_INS_FIRST | (g_str_hash(name) * SPREAD) >> STAND_INS_PREFIX;
}

bool is_stand_in(uint32_t address)
{
    return (address & ~STAND_INS_MASK) == STAND_INS_FIRST;
}

static void known_free(void *arg)
{
    g_free(((struct known_name *)arg)->name);
    g_free(arg);
}

names *names_new(void)
{
    names *self = g_new0(names, 1);

    self->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, known_free);
    self->by_address = g_hash_table_new(NULL, NULL);
    return self;
}

void names_free(names *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->by_address);
    g_hash_table_unref(self->by_name);
    g_free(self);
}

static struct known_name *at(const names *self, uint32_t address)
{
    return g_hash_table_lookup(self->by_address, GUINT_TO_POINTER(address));
}

static void forget_addresses(names *self, const struct known_name *known)
{
    for (unsigned i = 0; i < known->resolution.count; i++) {
        uint32_t address = known->resolution.addresses[i];

        if (!is_stand_in(address) && at(self, address) == known)
            g_hash_table_remove(self->by_address, GUINT_TO_POINTER(address));
    }
}

static void forget_oldest(names *self)
{
    const struct known_name *oldest = g_queue_pop_head_link(&self->by_use)->data;

    forget_addresses(self, oldest);
    g_hash_table_remove(self->by_address, GUINT_TO_POINTER(oldest->stand_in));
    g_hash_table_remove(self->by_name, oldest->name);
}

static struct known_name *touch(names *self, struct known_name *known)
{
    if (known) {
        g_queue_unlink(&self->by_use, &known->link);
        g_queue_push_tail_link(&self->by_use, &known->link);
    }
    return known;
}

struct known_name *names_get(names *self, const char *name)
{
    struct known_name *known = touch(self, g_hash_table_lookup(self->by_name, name));

    if (known)
        return known;
    known = g_new(struct known_name, 1);
    *known = (struct known_name){ g_strdup(name), stand_in_for(name), .link.data = known };
    if (self->by_use.length == NAMES_MAX)
        forget_oldest(self);
    while (at(self, known->stand_in))
        known->stand_in = STAND_INS_FIRST | ((known->stand_in + 1) & STAND_INS_MASK);
    g_hash_table_insert(self->by_name, known->name, known);
    g_hash_table_insert(self->by_address, GUINT_TO_POINTER(known->stand_in), known);
    g_queue_push_tail_link(&self->by_use, &known->link);
    return known;
}

struct known_name *names_at(names *self, uint32_t address)
{
    return touch(self, at(self, address));
}

void names_set_resolution(names *self, const char *name, const struct resolution *found)
{
    struct known_name *known = names_get(self, name);

    forget_addresses(self, known);
    known->resolution = *found;
    for (unsigned i = 0; i < found->count; i++)
        if (!is_stand_in(found->addresses[i]))
            g_hash_table_insert(self->by_address, GUINT_TO_POINTER(found->addresses[i]), known);
}

bool names_resolve(names *self, const char *name, struct resolution *found, GError **err)
{
    const struct known_name *known = g_hash_table_lookup(self->by_name, name);

    if (known && now_ms() < known->resolution.expires_ms)
        *found = known->resolution;
    else if (!resolver_find(name, found, err))
        return false;
    names_set_resolution(self, name, found);
    return true;
}
