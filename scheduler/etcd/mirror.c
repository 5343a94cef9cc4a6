#include "scheduler/etcd/mirror.h"

#include "scheduler/etcd/keys.h"

#define QUIET_MS 1000

static void set_leader(mirror *self, const json_t *pair)
{
    g_free(self->leader.holder);
    self->leader.term = etcd_get_number(pair, "create_revision");
    self->leader.lease = etcd_get_number(pair, "lease");
    self->leader.holder = etcd_get_text(pair, "value");
}

void mirror_clear(mirror *self)
{
    g_clear_pointer(&self->watch, etcd_close);
    g_clear_pointer(&self->leader.holder, g_free);
}

static bool apply(mirror *self, const json_t *pair, bool deleted, GError **err)
{
    g_autofree char *key = etcd_get_text(pair, "key");

    if (g_str_equal(key, LEADER_KEY))
        set_leader(self, deleted ? NULL : pair);
    if (!g_str_has_prefix(key, STATE_PREFIX))
        return true;
    g_autoptr(GBytes) value = deleted ? NULL : etcd_get_bytes(pair, "value");
    self->broken =
        !self->follower->apply(key + strlen(STATE_PREFIX), value, self->follower->arg, err);
    return !self->broken;
}

/* A quick question, which only a member that is in touch with the others can answer. */
static json_t *ask_who_leads(const mirror *self, GError **err)
{
    return etcd_call(self->etcd, "kv/range", json_pack("{so}", "key", etcd_text(LEADER_KEY)),
                     QUIET_MS, err);
}

static bool list(mirror *self, GError **err)
{
    /* First, because a page from a silent member would be waited for much longer. */
    g_autoptr(json_t) probe = ask_who_leads(self, err);
    g_autofree char *last = g_strdup(ROOT_PREFIX);
    int64_t revision = 0;

    if (!probe)
        return false;
    self->follower->reset(self->follower->arg);
    set_leader(self, NULL);
    for (bool more = true; more;) {
        g_autoptr(json_t) page = etcd_page(self->etcd, last, ROOT_END, &revision, err);
        if (!page)
            return false;
        const json_t *pairs = json_object_get(page, "kvs"), *pair = NULL;
        for (size_t i = 0; i < json_array_size(pairs); i++)
            if (!apply(self, pair = json_array_get(pairs, i), false, err))
                return false;
        g_free(last);
        last = etcd_get_text(pair, "key");
        more = json_is_true(json_object_get(page, "more"));
    }
    self->revision = revision;
    return true;
}

static bool is_upheaval(const mirror *self, const json_t *pair)
{
    g_autofree char *key = etcd_get_text(pair, "key");

    return g_str_has_prefix(key, STATE_PREFIX) &&
           g_strcmp0(key + strlen(STATE_PREFIX), self->follower->upheaval) == 0;
}

static bool apply_events(mirror *self, const json_t *events, GError **err)
{
    int64_t applied = self->revision;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i), *pair = json_object_get(event, "kv");
        int64_t revision = etcd_get_number(pair, "mod_revision");

        if (revision <= applied)
            continue;
        if (is_upheaval(self, pair)) {
            self->revision = 0;
            g_clear_pointer(&self->watch, etcd_close);
            return true;
        }
        /* A put has no type. */
        if (!apply(self, pair, json_object_get(event, "type") != NULL, err))
            return false;
        self->revision = revision;
    }
    return true;
}

/* A watch on a member that vanished looks just like a quiet one. */
static bool check_quiet(mirror *self, GError **err)
{
    g_autoptr(json_t) reply = ask_who_leads(self, err);
    if (!reply)
        return false;
    const json_t *leader = json_array_get(json_object_get(reply, "kvs"), 0);

    if (etcd_revision(reply) < self->revision)
        self->revision = 0; /* etcd was restored from a backup */
    if (!self->revision || etcd_get_number(leader, "create_revision") != self->leader.term)
        g_clear_pointer(&self->watch, etcd_close);
    return true;
}

static bool watch(mirror *self, GError **err)
{
    g_autoptr(GError) error = NULL;

    /* One revision early: etcd can miss a delete at the very revision that it was compacted to. */
    if (!self->watch)
        self->watch = etcd_open(self->etcd, "watch",
                                json_pack("{s{so so sI}}", "create_request", "key",
                                          etcd_text(ROOT_PREFIX), "range_end", etcd_text(ROOT_END),
                                          "start_revision", (json_int_t)self->revision));
    g_autoptr(json_t) reply = etcd_receive(self->watch, QUIET_MS, &error);
    const json_t *result = json_object_get(reply, "result");

    if (!reply)
        return error_code(error) == CODE_DEADLINE_EXCEEDED ? check_quiet(self, err)
                                                           : fail_with(err, error);
    if (!json_is_true(json_object_get(result, "canceled")))
        return apply_events(self, json_object_get(result, "events"), err);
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
