#include "api/cli/tasks/start.h"

#include "api/cli/agents/agents.h"
#include "api/cli/base/text_file.h"
#include "api/cli/options/interrupt.h"
#include "api/cli/processes/processes.h"
#include "api/cli/processes/terminal.h"
#include "api/cli/projects/blueprint.h"
#include "api/cli/projects/trust.h"
#include "api/cli/tasks/host_tools.h"
#include "api/cli/tasks/report.h"
#include "api/cli/tasks/services.h"
#include "api/cli/views/describe.h"
#include "common/base/fd.h"
#include "common/base/random.h"

#define PROMPT_PATH "/tmp/paddock-prompt.md"
#define PROMPT_BYTES_MAX ((size_t)8 << 20)
#define INSTALL_SECONDS 3600
#define CLEAN_UP_MS 30000
#define COMMAND_KEPT_MAX 1024
#define EXIT_NOT_FOUND 127

extern const struct command run_command;

static struct {
    char *name, *base, *prompt_file, *auth;
    char **services;
    gboolean no_prompt, no_services;
} given;

const GOptionEntry task_options[] = {
    OPTION_TEXT("task", &given.name, "TASK", "Work on a checkout, for the branch paddock/TASK"),
    OPTION_TEXT("base", &given.base, "BRANCH", "Where a task starts (the current branch)"),
    OPTION_TEXT("prompt-file", &given.prompt_file, "FILE", "Give the task's agent this prompt"),
    OPTION_FLAG("no-prompt", &given.no_prompt, "Leave out the project's prompt file"),
    OPTION_LIST("service", &given.services, "KIND[:VERSION]",
                "Give the task this server, in place of the project's"),
    OPTION_FLAG("no-services", &given.no_services, "Leave out the project's services"),
    OPTION_TEXT("agent-auth", &given.auth, "key|login",
                "Grant claude or codex your API key, or your login"),
    { 0 },
};

/* A task has its own sandbox, files and terminal. */
static const char *const foreign_options[] = { "name",      "workspace", "read",       "user",
                                               "language",  "code-file", "keep-stdin", "tag",
                                               "ephemeral", NULL };

struct start {
    PbRunRequest *request;
    pairs *env;
    const struct agent *agent; /* NULL unless it is a known one */
    char *prompt;
    client *api;
    task *task;
    blueprint *blueprint;
    const services *services;
    tool_offer *tools;
    bool made_branch;
};

bool task_asked(void)
{
    return given.name || given.base || given.prompt_file || given.auth || given.no_prompt ||
           given.services || given.no_services;
}

bool task_check_options(const struct invocation *call, GError **err)
{
    g_autofree GOptionEntry *options = command_options(&run_command);

    if (!given.name)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--base, --prompt-file, --no-prompt, --service, --no-services and --agent-auth "
                    "are for tasks; add --task NAME");
    if (call->operand)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "unexpected argument \"%s\"; put the agent's command after --", call->operand);
    for (const GOptionEntry *option = options; option->long_name; option++)
        if (g_strv_contains(foreign_options, option->long_name) && option_is_given(option))
            return fail(err, CODE_INVALID_ARGUMENT, "--%s cannot go with --task; leave it out",
                        option->long_name);
    if (!tool_words_are_empty(tool_words_given()) && !tool_words_check(tool_words_given(), err))
        return false;
    if (given.prompt_file && given.no_prompt)
        return fail(err, CODE_INVALID_ARGUMENT, "give one of --prompt-file and --no-prompt");
    if (given.services && given.no_services)
        return fail(err, CODE_INVALID_ARGUMENT, "give one of --service and --no-services");
    if (given.auth && !g_str_equal(given.auth, "key") && !g_str_equal(given.auth, "login"))
        return fail(err, CODE_INVALID_ARGUMENT, "--agent-auth: give key or login");
    return !given.auth || agent_find(call->rest) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "--agent-auth is for `-- claude` and `-- codex`; give any other agent a --grant");
}

static bool read_prompt(struct start *self, const project *settings, GError **err)
{
    const char *path = given.prompt_file;

    if (!path && !given.no_prompt && settings && !project_find_prompt(settings, &path, err))
        return false;
    return !path ||
           ((self->prompt = text_file_read(path, PROMPT_BYTES_MAX, err)) &&
            (self->prompt[strspn(self->prompt, " \t\r\n")] ||
             fail(err, CODE_INVALID_ARGUMENT, "%s is empty; write the prompt there", path)));
}

static const char *mark_of_key(const client *api)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, client_endpoint(api)->token ?: "", -1);

    return cell("%.12s", digest);
}

/* A name that is used again goes on from all that its last run made. */
static bool finish_last_run(task *self, GError **err)
{
    enum task_state state;

    if (!task_look(self, &state, err) ||
        (state != TASK_RUNNING && !task_collect(self, &state, err)))
        return false;
    if (state == TASK_RUNNING)
        return fail(err, CODE_ALREADY_EXISTS,
                    "task %s is running; use `paddock task attach %s` or `paddock task stop %s`",
                    self->name, self->name, self->name);
    if (state == TASK_ENDED)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "task %s cannot go on until that work is fetched or dropped", self->name);
    /* Another tenant's sandbox looks the same as none. */
    if (state == TASK_LOST && g_strcmp0(self->key, mark_of_key(client_shared(NULL))) != 0)
        return fail(
            err, CODE_FAILED_PRECONDITION,
            "task %s began under another key, which may still reach its sandbox; use that "
            "key, or give up its unfetched work with `paddock task delete %s --keep-branch`",
            self->name, self->name);
    if (state == TASK_LOST)
        say_task(self, state);
    return task_release(self, err);
}

static bool find_base(const task *self, struct branch *base, GError **err)
{
    if (given.base || !self->recorded)
        return branch_resolve(self->repo, given.base ?: "HEAD", base, err) ||
               (given.base && fail_within(err, "--base: "));
    if (self->base && !branch_find(self->repo, self->base, base, err))
        return false;
    if (!base->commit)
        *base = (struct branch){ .commit = self->base_commit };
    return true;
}

static bool find_commits(struct start *self, struct checkout *out, GError **err)
{
    const repo *from = self->task->repo;

    *out = (struct checkout){ from };
    if (!find_base(self->task, &out->base, err) ||
        !branch_find(from, self->task->branch, &out->head, err))
        return false;
    if (g_strcmp0(out->base.name, out->head.name) == 0)
        out->base.name = NULL;
    self->made_branch = !out->head.commit;
    if (self->made_branch)
        out->head.commit = out->base.commit;
    else
        say("continuing %s", out->head.name);
    return true;
}

static void add_pair(pairs *to, const char *key, const char *value)
{
    pair entry = PB_INIT(SettingsEnvEntry);

    entry.key = (char *)key;
    entry.value = (char *)value;
    g_ptr_array_insert(to, 0, pb_copy(&entry));
}

static void add_service(pairs *env, const service *one)
{
    add_pair(env, service_variable(one, "URL"), service_url(one));
    add_pair(env, service_variable(one, "HOST"), service_host(one));
    add_pair(env, service_variable(one, "PORT"), cell("%u", one->port));
}

static bool grant_access(struct start *self, GError **err)
{
    const char *stand_in = NULL;

    if (!given.auth)
        return true;
    const char *grant = agent_grant(self->api, self->agent, given.auth, &stand_in, err);
    if (!grant)
        return fail_within(err, "--agent-auth: ");
    say("your %s is stored as the grant %s", given.auth, grant);
    blueprint_add_grant(self->blueprint, grant);
    if (stand_in)
        add_pair(self->env, LOGIN_VARIABLE, stand_in);
    return true;
}

/* Before the sandbox exists, so that none is ever left that no task names. */
static bool record(struct start *self, GError **err)
{
    const struct checkout *checkout = &self->blueprint->checkout;
    g_autofree char *suffix = random_id("", 4);
    g_autofree char *words = self->request->n_argv ? g_strjoinv(" ", self->request->argv) : NULL;
    PbTimestamp now = PB_INIT(Timestamp);
    task *own = self->task;

    now.seconds = g_get_real_time() / G_USEC_PER_SEC;
    g_autofree char *time = describe_time(&now, "");
    own->base = checkout->base.name;
    own->base_commit = checkout->base.commit;
    own->start = own->tip = checkout->head.commit;
    own->command = cell("%.*s", COMMAND_KEPT_MAX, words ?: self->request->cmd);
    own->started_at = cell("%s", time);
    own->reason = own->exit_code = NULL;
    task_note_tools(own);
    own->key = mark_of_key(self->api);
    own->cluster = client_cluster(self->api);
    own->sandbox = cell("task-%s-%s", own->name, suffix);
    return task_save(own, err);
}

static void explain(const PbRunResponse *reply)
{
    g_autoptr(table) rows = table_new();

    if (!reply->isolation)
        return;
    describe_isolation(rows, reply->isolation);
    table_show(rows, say_line);
}

static bool run_agent(struct start *self, GError **err)
{
    PbRunRequest request = *self->request;
    PbTerminalSize size = terminal_size();
    g_auto(GStrv) argv = self->agent ? agent_argv(self->agent, request.argv, self->prompt) : NULL;

    if (argv)
        WORDS_LEND(&request, argv, argv);
    add_pair(self->env, "PADDOCK_TASK", self->task->name);
    for (unsigned i = 0; i < self->services->len; i++)
        add_service(self->env, self->services->pdata[i]);
    if (self->prompt)
        add_pair(self->env, PROMPT_VARIABLE, PROMPT_PATH);
    PAIRS_LEND(&request, env, self->env);
    request.sandbox = (char *)self->task->sandbox_id;
    request.tag = AGENT_TAG;
    request.detach = true;
    request.terminal = &size;
    if (request.n_ensure || request.n_packages)
        client_allow_wait(self->api, INSTALL_SECONDS);
    g_autoptr(PbRunResponse) reply = client_call_paced(self->api, METHOD_RUN, &request, err);
    if (!reply) {
        say_last_output(*err);
        return false;
    }
    explain(reply);
    self->task->process = cell("%s", reply->process);
    return true;
}

static bool launch(void *arg, GError **err)
{
    struct start *self = arg;
    struct branch fresh = { self->task->branch };
    struct guest in = { self->api };

    if (self->made_branch &&
        !branch_move(self->task->repo, &fresh, self->task->start, "paddock: start", err))
        return false;
    add_pair(self->blueprint->recipe->labels, TASK_LABEL, self->task->name);
    if (!blueprint_create(self->blueprint, self->task->sandbox, false, &in, err))
        return false;
    self->task->sandbox_id = in.id;
    return services_launch(self->services, self->api, self->task, self->blueprint->recipe, err) &&
           blueprint_fill(self->blueprint, &in, err) &&
           (!self->prompt ||
            guest_write(&in, PROMPT_PATH, self->prompt, strlen(self->prompt), false, err)) &&
           (self->tools = task_offer_tools(self->api, self->task, self->blueprint->project, err)) &&
           run_agent(self, err);
}

/* If the cluster cannot say that no agent ran, the record stays for a later command. */
static void undo(struct start *self, bool was_recorded)
{
    g_auto(fiber_scope) limit = fiber_limit(CLEAN_UP_MS);
    struct branch made = { self->task->branch, self->task->start };
    enum task_state state;

    if (!task_look(self->task, &state, NULL) || state == TASK_RUNNING || state == TASK_ENDED ||
        !task_release(self->task, NULL))
        return;
    if (self->made_branch)
        branch_move(self->task->repo, &made, NULL, "paddock: undo", NULL);
    if (!was_recorded)
        task_forget(self->task, NULL);
}

static bool start(struct start *self, const project *settings, GError **err)
{
    bool was_recorded = self->task->recorded;
    struct checkout checkout;

    if (!finish_last_run(self->task, err) || !find_commits(self, &checkout, err))
        return false;
    g_autoptr(blueprint) chosen = self->blueprint =
        blueprint_new(settings, self->agent, &checkout, err);
    if (!chosen || !blueprint_find_warm(chosen, self->api, err) || !grant_access(self, err) ||
        !record(self, err))
        return false;
    if (settings && !chosen->warm_commit)
        say("no warm snapshot fits this task; `paddock project warm` makes one");
    if (run_interruptibly(launch, self, err))
        return task_save(self->task, err);
    undo(self, was_recorded);
    return false;
}

static bool report_detached(bool json, const task *self, const project *settings, GError **err)
{
    if (self->tools || self->tool_rules || (settings && !tool_words_are_empty(&settings->tools)))
        say("its host tools work only during `paddock task attach %s`", self->name);
    if (!json)
        print_line("%s", self->name);
    return !json || report_task(true, self, TASK_RUNNING, err);
}

bool task_run(struct invocation *call, PbRunRequest *request, pairs *env, GError **err)
{
    struct start self = { request, env, agent_find(call->rest) };
    g_autoptr(services) flagged = services_parse(given.services, err);
    g_autoptr(repo) here = flagged ? repo_find(err) : NULL;
    g_autoptr(task) own = self.task = here ? task_lock(here, given.name, err) : NULL;
    g_autoptr(project) settings = NULL;

    if (!own || !project_for_task(here, &settings, err))
        return false;
    self.services =
        settings && !given.services && !given.no_services ? settings->services : flagged;
    bool ok = read_prompt(&self, settings, err) && (self.api = client_shared(err)) &&
              start(&self, settings, err);

    g_autoptr(tool_offer) tools = self.tools;

    g_free(self.prompt);
    if (!ok)
        return end_if_interrupted(call, err);
    fd_close(&own->lock);
    if (request->detach)
        return report_detached(call->json, own, settings, err);
    if (!task_follow(call, own, false, err))
        return false;
    if (self.agent && call->status == EXIT_NOT_FOUND)
        say("only the template " AGENTS_TEMPLATE
            " has %s; on another, install it with the project's "
            "prepare script",
            self.agent->name);
    return true;
}
