#include "api/server/cache.h"

#include "common/daemon/metrics.h"

/* An entry's own cost, with its strings and its places in the tables. */
#define ENTRY_OVERHEAD 512

struct entry {
    char *question;
    char *subject;
    GBytes *answer;
    GList in_recent;
    GList in_subject;
};

static struct entry *find(struct cache *self, const char *question)
{
    return self->by_question ? g_hash_table_lookup(self->by_question, question) : NULL;
}

static GQueue *entries_about(struct cache *self, const char *subject)
{
    return self->by_subject ? g_hash_table_lookup(self->by_subject, subject) : NULL;
}

static void drop(struct cache *self, struct entry *entry)
{
    GQueue *siblings = entries_about(self, entry->subject);

    g_queue_unlink(siblings, &entry->in_subject);
    if (siblings->length == 0)
        g_hash_table_remove(self->by_subject, entry->subject);
    g_queue_unlink(&self->recent, &entry->in_recent);
    g_hash_table_remove(self->by_question, entry->question);
    self->size -= g_bytes_get_size(entry->answer) + ENTRY_OVERHEAD;
    g_bytes_unref(entry->answer);
    g_free(entry->question);
    g_free(entry->subject);
    g_free(entry);
}

GBytes *cache_get(struct cache *self, const char *question)
{
    struct entry *entry = find(self, question);

    if (!entry)
        return NULL;
    g_queue_unlink(&self->recent, &entry->in_recent);
    g_queue_push_head_link(&self->recent, &entry->in_recent);
    return entry->answer;
}

void cache_put(struct cache *self, const char *question, const char *subject, GBytes *answer)
{
    struct entry *earlier = find(self, question);
    struct entry *entry = g_new(struct entry, 1);

    *entry = (struct entry){
        g_strdup(question), g_strdup(subject), g_bytes_ref(answer), { entry }, { entry }
    };
    if (earlier)
        drop(self, earlier);
    if (!self->by_question) {
        self->by_question = g_hash_table_new(g_str_hash, g_str_equal);
        self->by_subject =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    }
    if (!entries_about(self, subject))
        g_hash_table_insert(self->by_subject, g_strdup(subject), g_queue_new());
    g_queue_push_head_link(entries_about(self, subject), &entry->in_subject);
    g_queue_push_head_link(&self->recent, &entry->in_recent);
    g_hash_table_insert(self->by_question, entry->question, entry);
    self->size += g_bytes_get_size(answer) + ENTRY_OVERHEAD;
    while (self->size > self->size_max)
        drop(self, g_queue_peek_tail(&self->recent));
}

void cache_forget(struct cache *self, const char *subject)
{
    self->generation++;
    for (GQueue *entries; (entries = entries_about(self, subject));)
        drop(self, g_queue_peek_head(entries));
}

void cache_forget_all(struct cache *self)
{
    self->generation++;
    while (self->recent.head)
        drop(self, g_queue_peek_head(&self->recent));
}

void cache_count_lookup(const char *name, bool hit)
{
    static struct metric lookups = { METRIC_COUNTER,
                                     "paddock_api_cache_lookups_total",
                                     "Keys and routes looked for.",
                                     { "cache", "result" } };

    metric_add(&lookups, 1, name, hit ? "hit" : "miss");
}
