#include "images/guest/code/contexts.h"

#include "common/base/marks.h"
#include "common/base/random.h"
#include "common/base/validate.h"
#include "images/guest/base/handlers.h"
#include "images/guest/profile/profile.h"

/* With these, the list of all contexts fits one message. */
#define CONTEXTS_MAX 64
#define WORKDIR_MAX 1024

#define ID_BYTES 8

static GQueue contexts;
static struct fiber_lock adding;

static void clear_context(void *arg)
{
    code_context *self = arg;

    g_clear_pointer(&self->interpreter, interpreter_unref);
    pb_free(self->setting);
}

void code_context_unref(code_context *self)
{
    g_rc_box_release_full(self, clear_context);
}

static code_context *find(const char *id)
{
    for (const GList *link = contexts.head; link; link = link->next)
        if (g_str_equal(((code_context *)link->data)->setting->id, id))
            return g_rc_box_acquire(link->data);
    return NULL;
}

static bool fail_absent(const char *id, GError **err)
{
    g_autofree char *shown = g_utf8_make_valid(id, (gssize)strnlen(id, NAME_LENGTH_MAX));

    return fail(err, CODE_NOT_FOUND,
                "there is no context %s in the sandbox; create it. Contexts end when their sandbox "
                "boots from its files",
                shown);
}

/* The driver whose default context has that id, or NULL. */
static const struct driver *default_for(const char *id)
{
    const struct driver *driver = driver_find(id, NULL);

    return driver && g_str_equal(driver->language, id) ? driver : NULL;
}

/* Needs `adding`. */
static code_context *add(const struct driver *driver, PbCreateContextRequest setting, GError **err)
{
    g_autoptr(code_context) self = g_rc_box_new0(code_context);
    g_autofree char *workdir = g_canonicalize_filename(setting.workdir, profile.workdir);

    if (contexts.length == CONTEXTS_MAX) {
        fail(err, CODE_RESOURCE_EXHAUSTED, "the sandbox already has %d contexts; delete one",
             CONTEXTS_MAX);
        return NULL;
    }
    if (strlen(workdir) > WORKDIR_MAX || strlen(setting.user) > USER_MAX) {
        fail(err, CODE_INVALID_ARGUMENT,
             "a context's workdir may have up to %d bytes, and its user %d; use a shorter one",
             WORKDIR_MAX, USER_MAX);
        return NULL;
    }
    setting.workdir = workdir;
    self->setting = pb_copy(&setting);
    self->driver = driver;
    if (!(self->interpreter = interpreter_start(driver, self->setting, err)))
        return NULL;
    g_queue_push_tail(&contexts, g_rc_box_acquire(self));
    return g_steal_pointer(&self);
}

static code_context *add_default(const struct driver *driver, GError **err)
{
    PbCreateContextRequest setting = PB_INIT(CreateContextRequest);

    setting.id = (char *)driver->language;
    if (!fiber_lock(&adding, err))
        return NULL;
    code_context *self = find(setting.id) ?: add(driver, setting, err);
    fiber_unlock(&adding);
    return self;
}

code_context *code_context_open(const char *id, const char *language, GError **err)
{
    const struct driver *asked = driver_find(language, err);

    if (!asked)
        return NULL;
    id = *id ? id : asked->language;
    g_autoptr(code_context) found = find(id);
    const struct driver *has = found ? found->driver : default_for(id);

    if (!has)
        fail_absent(id, err);
    else if (*language && has != asked)
        fail(err, CODE_INVALID_ARGUMENT, BAD_LANGUAGE "the context %s is for %s; leave it out", id,
             has->language);
    else
        return found ? g_steal_pointer(&found) : add_default(has, err);
    return NULL;
}

/* Needs `changing`. */
static void dismiss(code_context *self)
{
    g_autoptr(interpreter) old = g_steal_pointer(&self->interpreter);

    if (old)
        interpreter_kill(old);
}

/* Needs `changing`. */
static bool renew(code_context *self, GError **err)
{
    if (self->deleted)
        return fail_absent(self->setting->id, err);
    dismiss(self);
    self->interpreter = interpreter_start(self->driver, self->setting, err);
    return self->interpreter != NULL;
}

interpreter *code_context_interpreter(code_context *self, char **death, GError **err)
{
    if (!fiber_lock(&self->changing, err))
        return NULL;
    *death = self->interpreter ? g_strdup(interpreter_death(self->interpreter)) : NULL;
    bool ok = (self->interpreter && !*death) || renew(self, err);

    fiber_unlock(&self->changing);
    return ok ? interpreter_ref(self->interpreter) : NULL;
}

void code_context_bury(code_context *self, const interpreter *dead)
{
    if (self->interpreter == dead)
        g_clear_pointer(&self->interpreter, interpreter_unref);
}

/* A handler's reply must outlast it, until it is sent and so before any other fiber runs. */
static bool describe(code_context *self, PbCodeContext *out)
{
    static code_context *last;
    bool lives = self->interpreter && !interpreter_death(self->interpreter);
    g_autoptr(code_context) before = g_steal_pointer(&last);

    last = g_rc_box_acquire(self);
    *out = (PbCodeContext)PB_INIT(CodeContext);
    out->id = self->setting->id;
    out->language = (char *)self->driver->language;
    out->workdir = self->setting->workdir;
    out->user = self->setting->user;
    out->executions = lives ? interpreter_runs(self->interpreter) : 0;
    out->busy = lives && interpreter_is_busy(self->interpreter);
    return true;
}

static bool check_id(const char *id, const struct driver *driver, GError **err)
{
    g_autoptr(code_context) found = find(id);

    if (!is_name(id, "._-"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "id: use up to %d letters, digits, '.', '_' and '-', starting with a letter or "
                    "digit",
                    NAME_LENGTH_MAX);
    if (default_for(id) && default_for(id) != driver)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "id: %s is the default context of that language; choose another", id);
    return !found || fail(err, CODE_ALREADY_EXISTS,
                          "the sandbox already has a context %s; use it, or delete it first", id);
}

bool serve_create_context(const PbCreateContextRequest *request, PbCodeContext *response,
                          GError **err)
{
    const struct driver *driver = driver_find(request->language, err);
    PbCreateContextRequest setting = *request;
    g_autofree char *fresh = random_id("ctx-", ID_BYTES);

    if (!driver)
        return false;
    for (size_t i = 0; i < request->n_env; i++)
        if (!env_check(request->env[i]->key, request->env[i]->value, err))
            return false;
    setting.id = *request->id ? request->id : fresh;
    if (!fiber_lock(&adding, err))
        return false;
    g_autoptr(code_context) self =
        check_id(setting.id, driver, err) ? add(driver, setting, err) : NULL;

    fiber_unlock(&adding);
    return self && describe(self, response);
}

bool serve_list_contexts(const PbListContextsRequest *request, PbListContextsResponse *response,
                         GError **err)
{
    static PbCodeContext described[CONTEXTS_MAX];
    static PbCodeContext *listed[CONTEXTS_MAX];

    response->contexts = listed;
    for (const GList *link = contexts.head; link; link = link->next, response->n_contexts++)
        describe(link->data, listed[response->n_contexts] = &described[response->n_contexts]);
    return true;
}

bool serve_interrupt_context(const PbContextRequest *request, PbCodeContext *response, GError **err)
{
    g_autoptr(code_context) self = code_context_open(request->context, "", err);
    g_autoptr(interpreter) running =
        self && self->interpreter ? interpreter_ref(self->interpreter) : NULL;

    return self && (!running || interpreter_interrupt(running, err)) && describe(self, response);
}

bool serve_restart_context(const PbContextRequest *request, PbCodeContext *response, GError **err)
{
    g_autoptr(code_context) self = code_context_open(request->context, "", err);

    if (!self || !fiber_lock(&self->changing, err))
        return false;
    bool unused = self->interpreter && !interpreter_death(self->interpreter) &&
                  !interpreter_runs(self->interpreter);
    bool ok = unused || renew(self, err);

    fiber_unlock(&self->changing);
    return ok && describe(self, response);
}

bool serve_delete_context(const PbContextRequest *request, PbCodeContext *response, GError **err)
{
    const char *id = *request->context ? request->context : driver_find("", NULL)->language;
    g_autoptr(code_context) self = find(id);

    if (!self)
        return fail_absent(id, err);
    if (!fiber_lock(&self->changing, err))
        return false;
    self->deleted = true;
    if (g_queue_remove(&contexts, self))
        code_context_unref(self);
    dismiss(self);
    fiber_unlock(&self->changing);
    return describe(self, response);
}
