#include "scheduler/etcd/mirror.h"

#include "scheduler/etcd/keys.h"

#define QUIET_MS 1000

static void set_leader(mirror *self, const PbEtcdPair *pair)
{
    g_free(self->leader.holder);
    self->leader.term = pair->create_revision;
    self->leader.lease = pair->lease;
    self->leader.holder = g_strndup((const char *)pair->value.data ?: "", pair->value.len);
}

void mirror_clear(mirror *self)
{
    g_clear_pointer(&self->watch, etcd_close);
    g_clear_pointer(&self->leader.holder, g_free);
}

static bool apply(mirror *self, const PbEtcdPair *pair, bool deleted, GError **err)
{
    if (g_str_equal(pair->key, LEADER_KEY))
        set_leader(self, deleted ? etcd_first_pair(NULL) : pair);
    if (!g_str_has_prefix(pair->key, STATE_PREFIX))
        return true;
    g_autoptr(GBytes) value = deleted ? NULL : g_bytes_new(pair->value.data, pair->value.len);
    self->broken =
        !self->follower->apply(pair->key + strlen(STATE_PREFIX), value, self->follower->arg, err);
    return !self->broken;
}

/* A quick question, which only a member that is in touch with the others can answer. */
static PbEtcdPage *ask_who_leads(const mirror *self, GError **err)
{
    PbEtcdRange range = PB_INIT(EtcdRange);

    range.key = LEADER_KEY;
    return etcd_call(self->etcd, ETCD_RANGE, &range, QUIET_MS, err);
}

static bool list(mirror *self, GError **err)
{
    /* First, because a page from a silent member would be waited for much longer. */
    g_autoptr(PbEtcdPage) probe = ask_who_leads(self, err);
    g_autofree char *last = g_strdup(ROOT_PREFIX);
    int64_t revision = 0;

    if (!probe)
        return false;
    self->follower->reset(self->follower->arg);
    set_leader(self, etcd_first_pair(NULL));
    while (last) {
        g_autoptr(PbEtcdPage) page = etcd_page(self->etcd, last, ROOT_END, &revision, err);
        if (!page)
            return false;
        for (size_t i = 0; i < page->n_pairs; i++)
            if (!apply(self, page->pairs[i], false, err))
                return false;
        g_free(last);
        last = page->more && page->n_pairs ? g_strdup(page->pairs[page->n_pairs - 1]->key) : NULL;
    }
    self->revision = revision;
    return true;
}

static bool is_upheaval(const mirror *self, const char *key)
{
    return g_str_has_prefix(key, STATE_PREFIX) &&
           g_strcmp0(key + strlen(STATE_PREFIX), self->follower->upheaval) == 0;
}

static bool apply_events(mirror *self, const PbEtcdNews *news, GError **err)
{
    int64_t applied = self->revision;

    for (size_t i = 0; i < news->n_events; i++) {
        const PbEtcdPair *pair = news->events[i]->pair;

        if (!pair || pair->mod_revision <= applied)
            continue;
        if (is_upheaval(self, pair->key)) {
            self->revision = 0;
            g_clear_pointer(&self->watch, etcd_close);
            return true;
        }
        if (!apply(self, pair, news->events[i]->deleted, err))
            return false;
        self->revision = pair->mod_revision;
    }
    return true;
}

/* A watch on a member that vanished looks just like a quiet one. */
static bool check_quiet(mirror *self, GError **err)
{
    g_autoptr(PbEtcdPage) reply = ask_who_leads(self, err);
    if (!reply)
        return false;
    if (etcd_revision(reply->header) < self->revision)
        self->revision = 0; /* etcd was restored from a backup */
    if (!self->revision || etcd_first_pair(reply)->create_revision != self->leader.term)
        g_clear_pointer(&self->watch, etcd_close);
    return true;
}

static etcd_stream *open_watch(const mirror *self)
{
    PbEtcdWatchCreate create = PB_INIT(EtcdWatchCreate);
    PbEtcdWatch request = PB_INIT(EtcdWatch);

    create.key = ROOT_PREFIX;
    create.range_end = ROOT_END;
    /* One revision early: etcd can miss a delete at the very revision that it was compacted to. */
    create.start_revision = self->revision;
    request.create = &create;
    return etcd_open(self->etcd, ETCD_WATCH, &request);
}

static bool watch(mirror *self, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (!self->watch)
        self->watch = open_watch(self);
    g_autoptr(PbEtcdNews) news = etcd_receive(self->watch, QUIET_MS, &error);
    if (!news)
        return error_code(error) == CODE_DEADLINE_EXCEEDED ? check_quiet(self, err)
                                                           : fail_with(err, error);
    if (!news->canceled)
        return apply_events(self, news, err);
    self->revision = 0;
    return fail(err, CODE_OUT_OF_RANGE, "etcd no longer has the changes we missed; listing again");
}

bool mirror_advance(mirror *self, GError **err)
{
    if (self->revision ? watch(self, err) : list(self, err))
        return true;
    g_clear_pointer(&self->watch, etcd_close);
    return false;
}
