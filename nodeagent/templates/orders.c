/* The scheduler's orders to make templates. The work outlasts the link that an order came on. */
#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/templates/make.h"
#include "nodeagent/templates/upload.h"

#define WORK_MINUTES_MAX 60
#define NEWS_PAUSE_MS 200
#define RETRY_MS 1000
/* An archive is used up, so a new leader that asks again needs the outcome itself. */
#define OUTCOME_KEPT_MS 60000

/* It is counted: each order that waits for it holds a reference. */
typedef struct job {
    PbMakeOrder *order;
    char *progress;       /* NULL once it has been sent */
    PbTemplateInfo *made; /* once it has ended, one of these two */
    GError *failure;
    struct waitq changed;
} job;

static GHashTable *jobs; /* by key */

static struct metric makings = { METRIC_COUNTER,
                                 "paddock_node_templates_made_total",
                                 "Builds and imports that ended.",
                                 { "code" } };

static void job_clear(void *arg)
{
    job *self = arg;

    if (*self->order->password)
        explicit_bzero(self->order->password, strlen(self->order->password));
    pb_free(self->order);
    pb_free(self->made);
    g_free(self->progress);
    g_clear_error(&self->failure);
}

static void job_unref(job *self)
{
    g_rc_box_release_full(self, job_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job, job_unref)

static bool tell(const job *self, char *progress, PbTemplateInfo *made, GError **err)
{
    PbMakeNews news = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(MakeNews)), self->order->key, progress,
                        made };
    g_autoptr(PbNothing) reply = scheduler_ask(METHOD_REPORT_MAKING, &news, err);

    return reply != NULL;
}

static void on_progress(const char *line, void *arg)
{
    job *self = arg;

    g_free(self->progress);
    self->progress = g_utf8_make_valid(line, -1);
    *self->progress = g_ascii_tolower(*self->progress);
    waitq_wake(&self->changed);
}

static void send_progress(void *arg)
{
    job *self = arg;

    do {
        while (!self->progress)
            if (!waitq_wait(&self->changed, NULL))
                return;
        g_autofree char *line = g_steal_pointer(&self->progress);
        tell(self, line, NULL, NULL);
    } while (fiber_sleep(NEWS_PAUSE_MS, NULL));
}

struct reading {
    const PbSavedKeys *keys;
    PbTemplateInfo *info;
};

/* Fills in the rest from its digest, and fails unless all of it is in the store. */
static bool read_back(void *arg, GError **err)
{
    const struct reading *reading = arg;
    PbTemplateInfo *info = reading->info;
    struct space space;
    g_autoptr(PbTemplateManifest) manifest =
        template_manifest(reading->keys, info->digest, &space, err);

    if (!manifest || !manifest_put(&space, info->digest, manifest, NULL, NULL, err))
        return false;
    info->npm_hosts = g_steal_pointer(&manifest->npm_hosts);
    info->n_npm_hosts = manifest->n_npm_hosts;
    info->apt_hosts = g_steal_pointer(&manifest->apt_hosts);
    info->n_apt_hosts = manifest->n_apt_hosts;
    manifest->n_npm_hosts = manifest->n_apt_hosts = 0;
    return true;
}

static char *make_from(job *self, const char *archive, uint64_t *size, GError **err)
{
    const PbMakeOrder *order = self->order;
    g_autofree const char **registries = g_new0(const char *, order->n_registries + 1);
    g_auto(fiber_scope) limit = fiber_limit((int64_t)WORK_MINUTES_MAX * 60000);
    g_autoptr(fiber) news = fiber_spawn(send_progress, self);
    struct space space;

    if (!space_open(&space, order->keys, false, err))
        return NULL;
    for (size_t i = 0; i < order->n_registries; i++)
        registries[i] = order->registries[i];
    struct template_source source = {
        .recipe = *order->recipe ? order->recipe : NULL,
        .image = *order->image ? order->image : NULL,
        .archive = archive,
        .anew = order->anew,
        .space = &space,
        .user = *order->user ? order->user : NULL,
        .password = order->password,
        .registries = registries,
    };
    char *digest = template_make(&source, on_progress, self, size, err);

    if (!digest && !fiber_check(NULL))
        fail_within(err, "it took over %d minutes: ", WORK_MINUTES_MAX);
    return digest;
}

static PbTemplateInfo *make(job *self, GError **err)
{
    bool uploaded = *self->order->archive;
    scoped_fd int fd = uploaded ? upload_take(self->order->archive, err) : -1;
    g_autofree char *path = uploaded ? g_strdup_printf("/proc/self/fd/%d", fd) : NULL;
    PbTemplateInfo info = PB_INIT(TemplateInfo);
    g_autofree char *digest = uploaded && fd < 0 ? NULL : make_from(self, path, &info.size, err);

    info.digest = digest;
    return digest ? pb_copy(&info) : NULL;
}

/* A sweep may have come between two leaders' orders, so each order has the store looked at. */
static PbTemplateInfo *confirm(const job *self, GError **err)
{
    g_autoptr(PbTemplateInfo) info = pb_copy(self->made);

    if (fiber_offload(read_back, &(struct reading){ self->order->keys, info }, err))
        return g_steal_pointer(&info);
    if (error_code(*err) == CODE_NOT_FOUND)
        (*err)->code = CODE_ABORTED;
    return NULL;
}

static void announce(const job *self)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbTemplateInfo) info = confirm(self, &error);

    while (info && !tell(self, "", info, &error) && error_code(error) == CODE_UNAVAILABLE) {
        g_clear_error(&error);
        fiber_sleep(RETRY_MS, NULL);
    }
}

static void work(void *arg)
{
    g_autoptr(job) self = arg;
    g_autoptr(GError) error = NULL;

    self->made = make(self, &error);
    self->failure = g_steal_pointer(&error);
    waitq_wake(&self->changed);
    metric_add(&makings, 1, code_name(error_code(self->failure)));
    if (error_code(self->failure) == CODE_INTERNAL)
        log_error("make a template: %s", self->failure->message);
    if (*self->order->archive)
        fiber_sleep(OUTCOME_KEPT_MS, NULL);
    g_hash_table_remove(jobs, self->order->key);
    if (self->made)
        announce(self);
}

static job *job_for(const PbMakeOrder *order)
{
    if (!jobs)
        jobs = g_hash_table_new(g_str_hash, g_str_equal);
    job *self = g_hash_table_lookup(jobs, order->key);

    if (!self) {
        self = g_rc_box_new0(job);
        self->order = pb_copy(order);
        g_hash_table_insert(jobs, self->order->key, self);
        fiber_go(work, self);
    }
    return g_rc_box_acquire(self);
}

PbTemplateInfo *serve_make_template(sandbox *target, const PbMakeOrder *request, GError **err)
{
    g_autoptr(job) self = job_for(request);

    while (!self->made && !self->failure)
        if (!waitq_wait(&self->changed, err))
            return NULL;
    if (self->made)
        return confirm(self, err);
    fail_with(err, self->failure);
    return NULL;
}
