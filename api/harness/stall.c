#include "api/harness/stall.h"

#include "api/calls/replies.h"

/* A harness may vanish without a word, so its sandbox has a lifetime, which each use renews. */
#define UNUSED_SECONDS 86400
#define RENEWAL_SECONDS 3600

struct stall {
    struct stall_plan plan;
    PbCreateSandboxRequest *wanted;
    bool expiring;
    struct fiber_lock lock;
    PbSandbox *sandbox;
    bool doubted;
    workspace *space;
};

static void set_lifetime(PbTimers *timers, int64_t age_seconds)
{
    timers->lifetime_case = PB_TIMERS_MAX_LIFETIME_SECONDS;
    timers->max_lifetime_seconds = (uint32_t)(age_seconds + UNUSED_SECONDS + RENEWAL_SECONDS);
}

stall *stall_new(const struct stall_plan *plan)
{
    PbCreateSandboxRequest wanted = *plan->wanted;
    PbTimers timers = wanted.timers ? *wanted.timers : (PbTimers)PB_INIT(Timers);
    stall *self = g_new0(stall, 1);

    self->plan = *plan;
    if ((self->expiring = plan->temporary && !timers.lifetime_case))
        set_lifetime(&timers, 0);
    wanted.timers = &timers;
    self->plan.wanted = self->wanted = pb_copy(&wanted);
    return self;
}

void stall_free(stall *self)
{
    g_clear_pointer(&self->space, workspace_free);
    pb_free(self->sandbox);
    pb_free(self->wanted);
    g_free(self);
}

const struct peer *stall_api(const stall *self)
{
    return &self->plan.api;
}

bool stall_is_temporary(const stall *self)
{
    return self->plan.temporary;
}

static PbSandbox *find(const stall *self, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = self->wanted->name;
    g_autoptr(PbSandbox) found = peer_call(&self->plan.api, METHOD_GET_SANDBOX, &request, err);
    if (found && sandbox_is_over(found))
        fail(err, CODE_NOT_FOUND, "sandbox %s is over", request.sandbox);
    else
        return g_steal_pointer(&found);
    return NULL;
}

/* A held run that is dropped runs nothing. */
static bool start_a_run(const stall *self, char *sandbox, PbSettings *settings, GError **err)
{
    PbRunRequest command = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);

    command.sandbox = sandbox;
    command.settings = settings;
    command.cmd = "true";
    command.hold = true;
    input.input_case = PB_RUN_INPUT_START;
    input.start = &command;
    g_autoptr(stream) call = self->plan.api.open(self->plan.api.arg, METHOD_RUN_STREAM, err);
    if (!call)
        return false;
    stream_send_pb(call, &input, NULL);
    g_autoptr(PbRunEvent) started = stream_expect(call, PB_TYPE(RunEvent), err);
    return started != NULL;
}

/* The server compares the settings as it starts a run, before any policy judges the command. */
static bool check_settings(const stall *self, const PbSandbox *found, GError **err)
{
    PbSettings *settings = self->wanted->settings;
    g_autoptr(GError) with = NULL;
    g_autoptr(GError) without = NULL;

    if (self->plan.temporary || !settings || !protobuf_c_message_get_packed_size(&settings->base) ||
        start_a_run(self, found->id, settings, &with))
        return true;
    return (error_code(with) == CODE_PERMISSION_DENIED &&
            !start_a_run(self, found->id, NULL, &without) &&
            g_str_equal(with->message, without->message)) ||
           fail_with(err, with);
}

static PbSandbox *find_or_create(const stall *self, bool *created, GError **err)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSandbox) sandbox = find(self, &error);

    if (error_code(error) == CODE_NOT_FOUND) {
        g_clear_error(&error);
        sandbox = self->plan.create
                      ? self->plan.create(self->plan.api.arg, self->wanted, &error)
                      : peer_call(&self->plan.api, METHOD_CREATE_SANDBOX, self->wanted, &error);
        *created = sandbox != NULL;
    }
    /* Another call was first, through another server. */
    if (error_code(error) == CODE_ALREADY_EXISTS)
        sandbox = find(self, NULL);
    if (!sandbox)
        fail_with(err, error);
    return sandbox && (*created || check_settings(self, sandbox, err)) ? g_steal_pointer(&sandbox)
                                                                       : NULL;
}

static void note_creation(const PbSettings *settings, GString *notes)
{
    const PbNetworkPolicy *network = settings->network;

    g_string_append_printf(
        notes, "This is a new sandbox, from the template %s. Its network: ", settings->template_);
    if (network && network->mode == PB_NETWORK_MODE_FULL)
        g_string_append(notes, "the public Internet");
    else if (!network || !network->n_allow)
        g_string_append(notes, "none");
    for (size_t i = 0; network && i < MIN(network->n_allow, 30); i++)
        g_string_append_printf(notes, "%s%s", i ? ", " : "only ", network->allow[i]);
    g_string_append(notes, network && network->n_allow > 30 ? " and more.\n" : ".\n");
}

static void renew(stall *self)
{
    PbUpdateSandboxRequest request = PB_INIT(UpdateSandboxRequest);
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;
    PbTimers timers = PB_INIT(Timers);

    if (!self->expiring || !self->sandbox->expires_at || !self->sandbox->created_at ||
        self->sandbox->expires_at->seconds > now + UNUSED_SECONDS)
        return;
    set_lifetime(&timers, now - self->sandbox->created_at->seconds);
    request.sandbox = self->sandbox->id;
    request.timers = &timers;
    /* If this fails, the next call tries again. */
    PbSandbox *renewed = peer_call(&self->plan.api, METHOD_UPDATE_SANDBOX, &request, NULL);
    if (renewed) {
        pb_free(self->sandbox);
        self->sandbox = renewed;
    }
}

static bool enter(stall *self, GString *notes, GError **err)
{
    bool created = false;

    if (!self->sandbox || self->doubted) {
        PbSandbox *sandbox = find_or_create(self, &created, err);

        if (!sandbox)
            return false;
        if (self->plan.workspace &&
            (!self->sandbox || !g_str_equal(sandbox->id, self->sandbox->id))) {
            g_clear_pointer(&self->space, workspace_free);
            self->space = workspace_open(sandbox, self->plan.workspace, created);
        }
        pb_free(self->sandbox);
        self->sandbox = sandbox;
        self->doubted = false;
    }
    if (created && self->sandbox->settings)
        note_creation(self->sandbox->settings, notes);
    renew(self);
    return true;
}

char *stall_enter(stall *self, GString *notes, GError **err)
{
    if (!fiber_lock(&self->lock, err))
        return NULL;
    char *id = enter(self, notes, err) ? g_strdup(self->sandbox->id) : NULL;
    fiber_unlock(&self->lock);
    return id;
}

void stall_doubt(stall *self)
{
    self->doubted = true;
}

bool stall_sync(stall *self, bool push, GString *notes, GError **err)
{
    if (!self->space)
        return true;
    if (!fiber_lock(&self->lock, err))
        return false;
    g_autoptr(sync_report) report = sync_report_new();
    struct peer peer = self->plan.api;
    peer.sandbox = self->sandbox->id;
    bool ok = workspace_sync(self->space, &peer, push ? SYNC_PUSH : 0, report, err);
    fiber_unlock(&self->lock);
    for (unsigned i = 0; i < report->notes->len; i++)
        g_string_append_printf(notes, "Workspace: %s\n", (char *)report->notes->pdata[i]);
    if (g_hash_table_size(report->left))
        g_string_append_printf(notes,
                               "Workspace: %u new paths are ignored, and stay in the sandbox.\n",
                               g_hash_table_size(report->left));
    return ok || fail_within(err, "sync the workspace: ");
}

bool stall_leave(stall *self, GString *notes, GError **err)
{
    PbDestroySandboxRequest request = PB_INIT(DestroySandboxRequest);
    g_autoptr(GError) error = NULL;

    if (!stall_sync(self, false, notes, &error) && error_code(error) != CODE_NOT_FOUND)
        return fail(err, error_code(error), "%s; the sandbox is kept, for `paddock sync %s`",
                    error->message, self->sandbox->id);
    if (!self->plan.temporary)
        return true;
    g_clear_error(&error);
    request.sandbox = self->wanted->name;
    pb_free(peer_call(&self->plan.api, METHOD_DESTROY_SANDBOX, &request, &error));
    if (error && error_code(error) != CODE_NOT_FOUND)
        return fail_with(err, error);
    if (self->space)
        workspace_forget(self->sandbox->id);
    return true;
}
