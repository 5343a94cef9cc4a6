#include "scheduler/core/network/machines.h"

#include "scheduler/core/handlers.h"

static bool add_host(core *c, const struct node *node)
{
    const char *address = node->record->facts ? node->record->facts->address : "";
    const char *colon = strrchr(address, ':');

    if (!colon || node->record->removed)
        return false;
    char *host = g_strndup(address, colon - address);
    uint64_t hash = g_str_hash(host);
    bool added = g_hash_table_add(c->machines.hosts, host);

    /* Squared, because the hashes of neighbouring addresses are neighbours too. */
    if (added)
        c->machines.digest += hash * hash + 1;
    return added;
}

void machines_note(core *c, const struct node *node)
{
    GHashTableIter each;

    if (!c->machines.hosts || !add_host(c, node))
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
        add_host(c, c->node_list->pdata[i]);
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
