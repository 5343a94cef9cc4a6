#include "api/cli/batch/jobs.h"

#include <fcntl.h>

#include "api/cli/batch/job_request.h"
#include "api/cli/batch/lines.h"
#include "common/base/fd.h"

#define JOBS_MAX 10000000
#define ID_MAX 256
#define DIGEST_DIGITS 16

struct reading {
    jobs *found;
    const json_t *defaults;
    GHashTable *repeats; /* how often each digest has been an id */
};

static void job_free(void *arg)
{
    struct job *job = arg;

    g_free(job->id);
    g_free(job->digest);
    g_bytes_unref(job->request);
    g_free(job);
}

static char *digest_of(const json_t *object)
{
    g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    return g_strndup(sum, DIGEST_DIGITS);
}

static char *id_from_digest(struct reading *self, char *digest)
{
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(self->repeats, digest)) + 1;

    g_hash_table_insert(self->repeats, digest, GSIZE_TO_POINTER(count));
    return count == 1 ? g_strdup(digest) : g_strdup_printf("%s-%zu", digest, count);
}

static bool identify(struct reading *self, struct job *job, const json_t *id, GError **err)
{
    job->id = id && !json_is_null(id) ? job_scalar(id) : id_from_digest(self, job->digest);
    if (!job->id || !*job->id || strlen(job->id) > ID_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "id: expected a number, or 1 to %d bytes of text",
                    ID_MAX);
    const struct job *twin = g_hash_table_lookup(self->found->by_id, job->id);
    if (twin)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "line %zu has the id \"%s\" too; give each job its own", twin->line, job->id);
    g_hash_table_insert(self->found->by_id, job->id, job);
    return true;
}

static json_t *parse_object(GBytes *text, GError **err)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) object = json_from_text(text, &error);

    if (json_is_object(object))
        return g_steal_pointer(&object);
    /* The parser saw one line, so its own count of lines would mislead. */
    const char *cause =
        error ? strstr(error->message, "column") ?: error->message : "this is no object";
    fail(err, CODE_INVALID_ARGUMENT,
         "%s; write each job on one line, as JSON such as {\"cmd\": \"make\"}", cause);
    return NULL;
}

static bool read_job(const struct line *line, void *arg, GError **err)
{
    struct reading *self = arg;
    g_autoptr(json_t) object = parse_object(line->text, err);

    if (!object)
        return false;
    if (self->found->all->len == JOBS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "there are over %d jobs; split the file", JOBS_MAX);
    struct job *job = g_new0(struct job, 1);
    g_ptr_array_add(self->found->all, job);
    job->line = line->number;
    job->digest = digest_of(object);
    job->request = job_request(object, self->defaults, err);
    return job->request && identify(self, job, json_object_get(object, "id"), err);
}

jobs *jobs_read(const char *path, const PbRunRequest *defaults, GError **err)
{
    g_autoptr(jobs) self = g_new(jobs, 1);
    g_autoptr(json_t) base = pb_to_json(defaults, JSON_PLAIN);
    g_autoptr(GHashTable) repeats = g_hash_table_new(g_str_hash, g_str_equal);
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

    *self = (jobs){ g_ptr_array_new_with_free_func(job_free),
                    g_hash_table_new(g_str_hash, g_str_equal) };
    if (fd < 0) {
        fail_errno(err, "open %s", path);
        return NULL;
    }
    if (!lines_read(fd, path, MESSAGE_MAX, read_job, &(struct reading){ self, base, repeats }, err))
        return NULL;
    return g_steal_pointer(&self);
}

void jobs_free(jobs *self)
{
    g_hash_table_unref(self->by_id);
    g_ptr_array_unref(self->all);
    g_free(self);
}
