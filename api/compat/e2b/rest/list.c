/* Listing sandboxes. Paddock's pages are filtered here, so one of E2B's may end within one. */
#include <string.h>

#include "api/calls/replies.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/describe.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

#define FETCHED 250

typedef struct {
    GHashTable *metadata;
    char **states;
    const char *template;
    int64_t started_after_us, limit;
    bool newest_first;

    /* Where it has got to: Paddock's page, and the creation time of the last that was given. */
    char *page;
    int64_t last_us;
} search;

static void search_clear(search *self)
{
    g_clear_pointer(&self->metadata, g_hash_table_unref);
    g_strfreev(self->states);
    g_free(self->page);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search, search_clear)

/* The clients encode each name and value, then the pairs as a form, and then that as a value. */
static bool read_metadata(search *self, const char *form, GError **err)
{
    g_autoptr(GHashTable) pairs = g_uri_parse_params(form, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    GHashTableIter each;

    if (!pairs)
        return fail(err, CODE_INVALID_ARGUMENT, "metadata: write it as NAME=VALUE&NAME=VALUE");
    self->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_iter_init(&each, pairs);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);)
        g_hash_table_insert(self->metadata, g_uri_unescape_string(name, NULL) ?: g_strdup(name),
                            g_uri_unescape_string(value, NULL) ?: g_strdup(value));
    return true;
}

static bool read_states(search *self, const char *list, GError **err)
{
    self->states = g_strsplit(*list ? list : "running,paused", ",", -1);
    for (char **state = self->states; *state; state++)
        if (!g_str_equal(*state, "running") && !g_str_equal(*state, "paused"))
            return fail(err, CODE_INVALID_ARGUMENT, "state: give running, paused or both");
    return true;
}

static bool read_start(search *self, const char *text, GError **err)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

    if (time)
        self->started_after_us =
            g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return time || !*text ||
           fail(err, CODE_INVALID_ARGUMENT,
                "startedAfter: give a time such as 2030-01-31T12:00:00Z");
}

static bool read_token(search *self, const char *token, GError **err)
{
    char *end = NULL;

    self->last_us = g_ascii_strtoll(token, &end, 10);
    self->page = g_strdup(*end == '.' ? end + 1 : "");
    return !*token || *end == '.' ||
           fail(err, CODE_INVALID_ARGUMENT,
                "nextToken is not one that a list gave; leave it out to start again");
}

static bool read_search(search *self, const struct rest_call *call, GError **err)
{
    const char *order = rest_parameter(call, "order");

    if (*order && !g_str_equal(order, "asc") && !g_str_equal(order, "desc"))
        return fail(err, CODE_INVALID_ARGUMENT, "order: give asc or desc");
    self->newest_first = !g_str_equal(order, "asc");
    self->template = rest_parameter(call, "template");
    return rest_limit(call, &self->limit, err) &&
           read_metadata(self, rest_parameter(call, "metadata"), err) &&
           read_states(self, rest_parameter(call, "state"), err) &&
           read_start(self, rest_parameter(call, "startedAfter"), err) &&
           read_token(self, rest_parameter(call, "nextToken"), err);
}

static gboolean is_missing(void *name, void *value, void *metadata)
{
    return g_strcmp0(json_string_value(json_object_get(metadata, name)), value) != 0;
}

static bool is_wanted(const search *self, const PbSandbox *sandbox)
{
    int64_t created_us = microseconds_of(sandbox->created_at);
    bool given = self->newest_first ? self->last_us && created_us >= self->last_us
                                    : created_us <= self->last_us;

    if (given || !sandbox->lease || sandbox->state == PB_SANDBOX_STATE_STARTING ||
        created_us < self->started_after_us ||
        !g_strv_contains((const char *const *)self->states, describe_state(sandbox)) ||
        (*self->template && !g_str_equal(self->template, e2b_note(sandbox->lease, NOTE_TEMPLATE))))
        return false;
    g_autoptr(json_t) metadata = e2b_metadata(sandbox);

    return !g_hash_table_find(self->metadata, is_missing, metadata);
}

static PbListSandboxesResponse *fetch(const search *self, const char *key_hash, GError **err)
{
    g_autoptr(json_t) json = json_pack("{si sb s{ss}}", "pageSize", FETCHED, "newestFirst",
                                       self->newest_first, "labels", E2B_LABEL, E2B_LABEL_VALUE);
    g_autoptr(PbListSandboxesRequest) fixed =
        pb_from_json(PB_TYPE(ListSandboxesRequest), json, NULL);
    PbListSandboxesRequest request = *fixed;

    request.page_token = self->page;
    return inner_call(key_hash, METHOD_LIST_SANDBOXES, &request, err);
}

bool rest_list(struct rest_call *call, GError **err)
{
    g_auto(search) self = { 0 };

    if (!read_search(&self, call, err))
        return false;
    call->reply = json_array();
    do {
        g_autoptr(PbListSandboxesResponse) page = fetch(&self, call->key_hash, err);

        if (!page)
            return false;
        for (size_t i = 0; i < page->n_sandboxes; i++) {
            if (!is_wanted(&self, page->sandboxes[i]))
                continue;
            if (json_array_size(call->reply) == (size_t)self.limit) {
                call->next_token =
                    g_strdup_printf("%" G_GINT64_FORMAT ".%s", self.last_us, self.page);
                return true;
            }
            json_array_append_new(call->reply, describe_listed(page->sandboxes[i]));
            self.last_us = microseconds_of(page->sandboxes[i]->created_at);
        }
        g_free(self.page);
        self.page = g_strdup(page->next_page_token);
    } while (*self.page);
    return true;
}
