#include "api/cli/tasks/services.h"

#include "api/cli/base/pairs.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/services/server.h"
#include "api/cli/tasks/life.h"
#include "api/cli/templates/making.h"

struct launch {
    const service *service;
    client *api;
    const task *owner;
    const recipe *owners;
    fiber *worker;
    struct crew *crew;
};

struct crew {
    unsigned working;
    GError *failure; /* the first */
    struct waitq changed;
};

static PbSandbox *create(const struct launch *self, char *template, GError **err)
{
    const service *wanted = self->service;
    struct recipe_words words = wanted->words;
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    PbCompanion tie = PB_INIT(Companion);

    words.template = template;
    words.labels = (char **)GIT_WORDS(cell("paddock/task=%s", self->owner->name),
                                      cell("paddock/service=%s", wanted->name));
    if (service_fetches(wanted))
        words.network.allow = (char **)wanted->kind->fetch_from;
    else
        words.network.mode = "none";
    g_autoptr(recipe) made_of = recipe_read(&words, "", err);
    if (!made_of || !read_wait(&request.wait_seconds, err))
        return NULL;
    if (wanted->kind && !words.memory)
        made_of->settings.usual_memory_mib = wanted->kind->memory_mib;
    if (wanted->kind && !words.disk)
        made_of->settings.disk_mib = wanted->kind->disk_mib;
    made_of->settings.node_labels = self->owners->settings.node_labels;
    made_of->settings.n_node_labels = self->owners->settings.n_node_labels;
    /* The tenant's default lifetime could end it under a task that has a longer one. */
    made_of->timers.lifetime_case = self->owners->timers.lifetime_case;
    made_of->timers.max_lifetime_seconds = self->owners->timers.max_lifetime_seconds;
    RECIPE_LEND(&request, made_of);
    tie.of = (char *)self->owner->sandbox_id;
    tie.host = (char *)wanted->name;
    tie.ports = (uint32_t *)&wanted->port;
    tie.n_ports = 1;
    tie.until_tag = AGENT_TAG;
    request.companion = &tie;
    request.name = (char *)cell("service-%s%s", wanted->name, strrchr(self->owner->sandbox, '-'));
    g_autoptr(PbSandbox) made = making_create(self->api, &request, err);

    if (!made || made->companion)
        return g_steal_pointer(&made);
    client_destroy_sandbox(self->api, made->id, NULL);
    fail(err, CODE_UNIMPLEMENTED, "this cluster is too old to have services; upgrade it");
    return NULL;
}

/* One that has the version that was asked for, if any. Sets *version to what it has. */
static PbSandbox *create_fitting(const struct launch *self, char **version, GError **err)
{
    const service *wanted = self->service;
    g_auto(GStrv) templates = wanted->words.template
                                  ? g_strdupv((char *[]){ wanted->words.template, NULL })
                                  : service_kind_templates(wanted->kind, wanted->version);
    const char *others = "";

    for (char **template = templates; *template; template ++) {
        g_autoptr(PbSandbox) made = create(self, *template, err);

        if (!made && wanted->version && strchr(*template, ':'))
            fail_within(err, "version %s cannot be had: %sthe template %s: ", wanted->version,
                        others, *template);
        if (!made || !wanted->version)
            return g_steal_pointer(&made);
        g_autofree char *has = server_version(&(struct server){ wanted, self->api, made->id }, err);
        if (has && service_version_is(has, wanted->version)) {
            *version = g_steal_pointer(&has);
            return g_steal_pointer(&made);
        }
        if (!has || !client_destroy_sandbox(self->api, made->id, err))
            return NULL;
        others = cell("%sthe template %s has %s; ", others, *template, has);
    }
    fail(err, CODE_FAILED_PRECONDITION,
         "version %s cannot be had: %sask for that, or give a `template` that has yours",
         wanted->version, others);
    return NULL;
}

static bool launch(const struct launch *self, GError **err)
{
    g_autofree char *version = NULL;
    g_autoptr(PbSandbox) made = create_fitting(self, &version, err);

    if (!made || !server_start(&(struct server){ self->service, self->api, made->id }, err))
        return false;
    say("%s%s%s is ready, at $%s", self->service->name, version ? " " : "", version ?: "",
        service_variable(self->service, "URL"));
    return true;
}

static void work(void *arg)
{
    struct launch *self = arg;
    g_autoptr(GError) error = NULL;

    if (!launch(self, &error) && !self->crew->failure) {
        fail_within(&error, "service %s: ", self->service->name);
        self->crew->failure = g_steal_pointer(&error);
    }
    self->crew->working--;
    waitq_wake(&self->crew->changed);
}

bool services_launch(const services *all, client *api, const task *owner, const recipe *owners,
                     GError **err)
{
    g_autofree struct launch *each = g_new(struct launch, all->len);
    struct crew crew = { all->len };
    bool ok = true;

    for (unsigned i = 0; i < all->len; i++) {
        each[i] = (struct launch){ all->pdata[i], api, owner, owners, .crew = &crew };
        each[i].worker = fiber_spawn(work, &each[i]);
    }
    while (ok && crew.working && !crew.failure)
        ok = waitq_wait(&crew.changed, err);
    for (unsigned i = 0; i < all->len; i++)
        fiber_stop(each[i].worker);
    g_autoptr(GError) failure = crew.failure;
    return ok && (!failure || fail_with(err, failure));
}
