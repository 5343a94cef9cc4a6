#include "common/http/occupants.h"

#include "common/base/message.h"
#include "common/http/pressure.h"

/* A new connection has this long to show a key, however full the server is. */
#define GRACE_MS 1000
/* Weights only decide who goes first. This is for stacks and small buffers. */
#define BASE_WEIGHT ((size_t)64 << 10)
/* Less than this makes no difference, so that a newcomer is not the first of a crowd to go. */
#define WEIGHT_STEP ((size_t)16 << 10)
#define LEAVING_MS 1000

static void unlink_from(GQueue *queue, GList *link)
{
    if (g_steal_pointer(&link->data))
        g_queue_unlink(queue, link);
}

static void link_to(GQueue *queue, GList *link, void *data)
{
    link->data = data;
    g_queue_push_tail_link(queue, link);
}

void occupants_add_connection(struct occupants *self, struct connection *connection)
{
    connection->opened_ms = now_ms();
    link_to(&self->connections, &connection->link, connection);
}

static void part_from_connection(struct request *request)
{
    struct connection *connection = g_steal_pointer(&request->connection);

    if (!connection)
        return;
    connection->party = request->exchange->party ?: connection->party;
    unlink_from(&connection->requests, &request->link_in_connection);
}

void occupants_remove_connection(struct occupants *self, struct connection *connection)
{
    while (connection->requests.head)
        part_from_connection(connection->requests.head->data);
    unlink_from(&self->connections, &connection->link);
    self->leaving -= connection->evicted;
    waitq_wake(&self->shrank);
}

void occupants_add_request(struct occupants *self, struct request *request)
{
    link_to(&self->requests, &request->link, request);
    link_to(&self->strangers, &request->link_in_strangers, request);
    link_to(&request->connection->requests, &request->link_in_connection, request);
}

void occupants_note_served(struct occupants *self, struct request *request)
{
    if (!request->leaving)
        return;
    request->leaving = false;
    self->leaving--;
    waitq_wake(&self->shrank);
}

void occupants_remove_request(struct occupants *self, struct request *request)
{
    occupants_note_served(self, request);
    pressure_add_backlog(-request->exchange->evicted);
    part_from_connection(request);
    unlink_from(&self->strangers, &request->link_in_strangers);
    unlink_from(&self->requests, &request->link);
    waitq_wake(&self->shrank);
}

static void evict_connection(struct occupants *self, struct connection *connection)
{
    connection->evicted = true;
    self->leaving++;
    fiber_cancel(connection->fiber);
}

static void evict_request(struct occupants *self, struct request *request)
{
    request->leaving = true;
    self->leaving++;
    pressure_add_backlog(1);
    exchange_evict(request->exchange);
}

/* NULL unless one of its open requests has one. */
static const char *party_at_work(const struct connection *connection)
{
    for (const GList *link = connection->requests.head; link; link = link->next) {
        const struct request *request = link->data;

        if (request->exchange->party)
            return request->exchange->party;
    }
    return NULL;
}

bool occupants_evict_connection(struct occupants *self)
{
    int64_t now = now_ms();
    struct connection *chosen = NULL;

    for (GList *link = self->connections.head; link; link = link->next) {
        struct connection *one = link->data;

        if (now - one->opened_ms < GRACE_MS || (chosen && !chosen->party))
            break;
        if (!one->evicted && (!chosen || !one->party) && !party_at_work(one))
            chosen = one;
    }
    if (chosen)
        evict_connection(self, chosen);
    return chosen != NULL;
}

bool occupants_evict_stranger(struct occupants *self)
{
    while (self->strangers.head) {
        struct request *oldest = self->strangers.head->data;

        unlink_from(&self->strangers, &oldest->link_in_strangers);
        if (!oldest->exchange->party && !oldest->exchange->evicted) {
            evict_request(self, oldest);
            return true;
        }
    }
    return false;
}

struct load {
    const char *party;
    size_t weight;
    struct request *request; /* or else */
    struct connection *connection;
};

/* A handler may keep a message that it has taken, and what it made of it. */
static size_t weight_of(const http_exchange *exchange)
{
    return BASE_WEIGHT + exchange->head_size + exchange->in.size + exchange->kept +
           2 * MIN(exchange->taken, MESSAGE_MAX) +
           (exchange->out.store ? exchange->out.store->len : 0);
}

static GArray *list_loads(const struct occupants *self)
{
    GArray *loads = g_array_new(FALSE, FALSE, sizeof(struct load));

    for (const GList *link = self->requests.head; link; link = link->next) {
        struct request *one = link->data;
        struct load load = { one->exchange->party, weight_of(one->exchange), one };

        if (!one->exchange->evicted)
            g_array_append_val(loads, load);
    }
    for (const GList *link = self->connections.head; link; link = link->next) {
        struct connection *one = link->data;
        size_t unsent = one->socket ? sock_unsent(one->socket) : 0;
        struct load load = { party_at_work(one) ?: one->party, BASE_WEIGHT + unsent,
                             .connection = one };

        /* It may carry several parties' calls, as a proxy's does, so those go singly first. */
        if (!one->evicted && !one->peer && (unsent || !party_at_work(one)))
            g_array_append_val(loads, load);
    }
    return loads;
}

static const char *heaviest_party(const GArray *loads)
{
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    const char *heaviest = NULL;
    size_t most = 0;

    for (unsigned i = 0; i < loads->len; i++) {
        const struct load *load = &g_array_index(loads, struct load, i);
        size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, load->party)) + load->weight;

        g_hash_table_insert(sums, (void *)load->party, GSIZE_TO_POINTER(sum));
        heaviest = sum > most ? load->party : heaviest;
        most = MAX(most, sum);
    }
    return heaviest;
}

static int heavier_first(const void *a, const void *b)
{
    size_t first = ((const struct load *)a)->weight / WEIGHT_STEP;
    size_t second = ((const struct load *)b)->weight / WEIGHT_STEP;

    return (first < second) - (first > second);
}

static void await_departures(struct occupants *self)
{
    g_auto(fiber_scope) limit = fiber_limit(LEAVING_MS);

    while (self->leaving > 0 && waitq_wait(&self->shrank, NULL))
        continue;
    /* The calls that they had made end a turn later. */
    fiber_sleep(1, NULL);
}

bool occupants_evict_heaviest(size_t excess, void *arg)
{
    struct occupants *self = arg;
    g_autoptr(GArray) loads = list_loads(self);
    const char *party = heaviest_party(loads);
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct load));
    size_t freed = 0;

    for (unsigned i = 0; i < loads->len; i++)
        if (g_array_index(loads, struct load, i).party == party)
            g_array_append_val(own, g_array_index(loads, struct load, i));
    /* It is stable, so of equals the oldest goes first. */
    g_array_sort(own, heavier_first);
    /* Weights may be far too low, so half are left until the memory has been measured again. */
    for (unsigned i = 0; 2 * i < own->len && freed < excess; i++) {
        const struct load *load = &g_array_index(own, struct load, i);

        freed += load->weight;
        if (load->request)
            evict_request(self, load->request);
        else
            evict_connection(self, load->connection);
    }
    await_departures(self);
    return freed > 0;
}
