/* Putting saved states in the store, in fibers that outlast their callers. */
#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"
#include "nodeagent/content/root.h"
#include "nodeagent/storage/catalog.h"
#include "nodeagent/vault/shelf.h"

/* Each takes one of the threads that the node's other blocking calls need too. */
#define AT_ONCE 8

/* It is counted: each caller that waits holds a reference. */
typedef struct job {
    char *id, *digest;
    PbSavedKeys *keys;
    struct space own, shared;
    PbSavedManifest *manifest;
    const struct template *template; /* NULL if this node lacks it */
    bool ended;
    GError *failure;
} job;

static struct metric stores = { METRIC_COUNTER,
                                "paddock_node_states_stored_total",
                                "Tries at putting a saved state in the store.",
                                { "code" } };

static GHashTable *jobs; /* by id */
static unsigned running;
static struct waitq job_ended;

static void job_clear(void *arg)
{
    job *self = arg;

    g_free(self->id);
    g_free(self->digest);
    pb_free(self->keys);
    pb_free(self->manifest);
    g_clear_error(&self->failure);
}

static void job_unref(job *self)
{
    g_rc_box_release_full(self, job_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job, job_unref)

/* The state has a root in each space that it has parts in. Only its tenant's has the manifest. */
static bool put_root(const job *self, bool shared, GError **err)
{
    const PbSavedManifest *manifest = self->manifest;
    g_autofree struct root_part *parts = g_new(struct root_part, manifest->n_parts);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = shelf_path(self->digest);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, err);

    if (!file)
        return false;
    for (size_t i = 0; i < manifest->n_parts; i++) {
        if (!manifest->parts[i]->shared != !shared)
            continue;
        char *copy = shelf_path(manifest->parts[i]->digest);

        parts[paths->len] = (struct root_part){ manifest->parts[i]->digest, copy };
        g_ptr_array_add(paths, copy);
    }
    g_autoptr(GBytes) body = shared ? g_bytes_new(NULL, 0) : g_mapped_file_get_bytes(file);
    return (shared && !paths->len) ||
           root_put(shared ? &self->shared : &self->own,
                    &(struct root){ self->digest, body, parts, paths->len }, err);
}

static bool put_all(void *arg, GError **err)
{
    const job *self = arg;
    const char *template = self->manifest->template_digest;

    return (!*template || catalog_store(template, self->template, self->keys, err)) &&
           put_root(self, true, err) && put_root(self, false, err);
}

static bool store(job *self, GError **err)
{
    if (!(self->manifest = vault_fetch_manifest(self->digest, self->keys, err)))
        return false;
    if (*self->manifest->template_digest)
        self->template = catalog_peek(self->manifest->template_digest, NULL);
    holds_pin(self->digest, self->manifest);
    while (running == AT_ONCE)
        waitq_wait(&job_ended, NULL);
    running++;
    bool ok = fiber_offload(put_all, self, err);
    running--;
    holds_unpin(self->digest);
    if (error_code(*err) == CODE_NOT_FOUND)
        (*err)->code = CODE_DATA_LOSS;
    return ok || fail_within(err, "the saved state was not stored: ");
}

static void work(void *arg)
{
    g_autoptr(job) self = arg;

    if (!store(self, &self->failure))
        log_warning("%s", self->failure->message);
    metric_add(&stores, 1, code_name(error_code(self->failure)));
    self->ended = true;
    g_hash_table_remove(jobs, self->id);
    waitq_wake(&job_ended);
}

bool vault_store(const char *digest, const PbSavedKeys *keys, GError **err)
{
    struct space own, shared;

    if (!space_open(&own, keys, false, err) || !space_open(&shared, keys, true, err))
        return false;
    g_autofree char *id = g_strconcat(own.name.text, digest, NULL);
    jobs = jobs ?: g_hash_table_new(g_str_hash, g_str_equal);
    job *known = g_hash_table_lookup(jobs, id);

    if (!known) {
        known = g_rc_box_new(job);
        *known = (job){ g_steal_pointer(&id), g_strdup(digest), pb_copy(keys), own, shared };
        g_hash_table_insert(jobs, known->id, known);
        fiber_go(work, known);
    }
    g_autoptr(job) self = g_rc_box_acquire(known);
    while (!self->ended)
        if (!waitq_wait(&job_ended, err))
            return false;
    return !self->failure || fail_with(err, self->failure);
}
