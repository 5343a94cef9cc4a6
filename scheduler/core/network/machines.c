#include "scheduler/core/network/machines.h"

#include "scheduler/core/handlers.h"

/* Takes the host. */
static bool add_host(core *c, char *host)
{
    uint64_t hash = g_str_hash(host);
    bool added = g_hash_table_add(c->machines.hosts, host);

    /* Squared, because the hashes of neighbouring addresses are neighbours too. */
    if (added)
        c->machines.digest += hash * hash + 1;
    return added;
}

static bool add_node(core *c, const struct node *node)
{
    const PbRegisterRequest *facts = node->record->facts;
    const char *colon = facts ? strrchr(facts->address, ':') : NULL;

    if (!colon || node->record->removed)
        return false;
    bool added = add_host(c, g_strndup(facts->address, colon - facts->address));
    for (size_t i = 0; i < facts->n_own_addresses; i++)
        added |= add_host(c, g_strdup(facts->own_addresses[i]));
    return added;
}

void machines_note(core *c, const struct node *node)
{
    GHashTableIter each;

    if (!c->machines.hosts || !add_node(c, node))
        return;
    g_hash_table_iter_init(&each, c->machines.watchers);
    for (call *watcher; g_hash_table_iter_next(&each, NULL, (void **)&watcher);)
        call_wait(&c->later, watcher);
    g_hash_table_remove_all(c->machines.watchers);
}

void machines_clear(core *c)
{
    g_clear_pointer(&c->machines.hosts, g_hash_table_unref);
    g_clear_pointer(&c->machines.watchers, g_hash_table_unref);
}

static void gather(core *c)
{
    c->machines.hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    c->machines.watchers = g_hash_table_new_full(NULL, NULL, NULL, call_unref);
    for (unsigned i = 0; i < c->node_list->len; i++)
        add_node(c, c->node_list->pdata[i]);
}

bool handle_watch_machines(core *c, call *from, const PbMachines *request, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);
    PbMachines reply = PB_INIT(Machines);
    unsigned count;

    if (!link->node)
        return fail(err, CODE_FAILED_PRECONDITION, "a node must register first");
    if (!c->machines.hosts)
        gather(c);
    if (request->digest == c->machines.digest) {
        g_hash_table_replace(c->machines.watchers, link->node, call_ref(from));
        return true;
    }
    g_autofree char **hosts = (char **)g_hash_table_get_keys_as_array(c->machines.hosts, &count);
    reply.hosts = hosts;
    reply.n_hosts = count;
    reply.digest = c->machines.digest;
    return call_reply(c, from, &reply);
}
