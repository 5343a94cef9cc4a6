/* The steps of a Run that concern registries. */
#include "common/network/entry.h"
#include "common/network/policy.h"
#include "common/run/package.h"
#include "nodeagent/egress/config.h"
#include "nodeagent/egress/egress.h"
#include "nodeagent/processes/chore.h"
#include "nodeagent/runs/steps.h"

#define INSTALL_SECONDS 900
#define NPM_ROOT_NOTE "/tmp/.npm-root"

/* The names follow as arguments, so that no shell reads them. */
static const struct installer {
    const char *bundle;
    const char *argv[12];
    const char *as_root; /* a line to run afterwards */
} installers[PACKAGE_MANAGERS] = {
    [PACKAGE_PIP] = { "pypi",
                      { "python3", "-m", "pip", "install", "--quiet", "--no-input",
                        "--disable-pip-version-check", "--" } },
    /* Globally, so that the workspace stays clean. From /node_modules, any script can load them. */
    [PACKAGE_NPM] = { "npm",
                      { "/bin/sh", "-c",
                        "npm install --global --no-audit --no-fund --no-update-notifier -- \"$@\" "
                        "&& "
                        "{ [ -e /node_modules ] || npm root --global >" NPM_ROOT_NOTE "; }",
                        "npm" },
                      "[ -e /node_modules ] || ln -sf \"$(cat " NPM_ROOT_NOTE ")\" /node_modules; "
                      "rm -f " NPM_ROOT_NOTE },
};

/* Of a request from pb_copy. What the run or its sandbox sets stays as it is. */
static void suggest(PbRunRequest *request, const PbSettings *settings, const char *name,
                    const char *value)
{
    PbRunRequestEnvEntry entry = PB_INIT(RunRequestEnvEntry);

    for (size_t i = 0; i < request->n_env; i++)
        if (!g_ascii_strcasecmp(request->env[i]->key, name))
            return;
    for (size_t i = 0; i < settings->n_env; i++)
        if (!g_ascii_strcasecmp(settings->env[i]->key, name))
            return;
    entry.key = (char *)name;
    entry.value = (char *)value;
    request->env = g_renew(PbRunRequestEnvEntry *, request->env, request->n_env + 1);
    request->env[request->n_env++] = pb_copy(&entry);
}

static void suggest_mirrors(PbRunRequest *request, const PbSettings *settings,
                            PbMirror *const *mirrors, size_t count)
{
    g_auto(GStrv) pairs = mirror_variables(mirrors, count);

    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);

        suggest(request, settings, parts[0], parts[1]);
    }
}

bool run_use_mirrors(struct run *run, GError **err)
{
    const PbSandboxNetwork *network = run->target->network;

    if (network)
        suggest_mirrors(run->request, run->target->placement->settings, network->mirrors,
                        network->n_mirrors);
    return true;
}

static enum package_manager usual_manager(const struct run *run, const struct template *template)
{
    if (!g_ascii_strcasecmp(run->request->language, "python"))
        return PACKAGE_PIP;
    bool is_node = !g_ascii_strcasecmp(run->request->language, "node") ||
                   g_str_equal(run->target->placement->settings->template_, "node") ||
                   (g_environ_getenv(template->env, "NODE_VERSION") &&
                    !g_environ_getenv(template->env, "PYTHON_VERSION"));

    return is_node ? PACKAGE_NPM : PACKAGE_PIP;
}

/* NULL if some host of the registry passes the deny list and the ceiling. */
static const char *obstacle(const sandbox *target, const GPtrArray *hosts)
{
    const PbSandboxNetwork *network = target->network;
    PbEgress egress = network ? *network->egress : (PbEgress)PB_INIT(Egress);
    const char *reason = "the template's settings name no registry";

    egress.mode = PB_NETWORK_MODE_FULL;
    g_autoptr(policy) rules = policy_new(&egress, NULL);
    for (unsigned i = 0; rules && reason && i < hosts->len; i++) {
        struct net_entry host;

        if (entry_parse(hosts->pdata[i], &host, NULL))
            reason = policy_judge(rules, *host.name ? host.name : NULL, host.address,
                                  host.port ?: 443, false);
    }
    return reason;
}

static GPtrArray *registry_of(const sandbox *target, const struct template *template,
                              const char *bundle, GError **err)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    struct bundle_sources sources = { egress_config(),
                                      { template->npm_hosts, g_strv_length(template->npm_hosts) } };

    bundle_expand(bundle, &sources, hosts);
    const char *reason = obstacle(target, hosts);
    if (!reason)
        return g_steal_pointer(&hosts);
    fail(err, CODE_PERMISSION_DENIED,
         "packages: %s cannot be opened (%s); use a template that has them installed", bundle,
         reason);
    return NULL;
}

static bool run_installer(const struct run *run, const struct installer *installer,
                          const GPtrArray *names, GError **err)
{
    const PbSettings *settings = run->target->placement->settings;
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    PbRunRequest lent = PB_INIT(RunRequest);

    for (const char *const *word = installer->argv; *word; word++)
        g_ptr_array_add(argv, (char *)*word);
    g_ptr_array_extend(argv, (GPtrArray *)names, NULL, NULL);
    lent.argv = (char **)argv->pdata;
    lent.n_argv = argv->len;
    lent.env = run->request->env;
    lent.n_env = run->request->n_env;
    lent.user = run->request->user;
    lent.workdir = run->request->workdir;
    lent.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    lent.timeout_seconds = INSTALL_SECONDS;

    g_autoptr(PbRunRequest) command = pb_copy(&lent);
    suggest_mirrors(command, settings, egress_config()->mirrors, egress_config()->n_mirrors);
    suggest(command, settings, "PIP_BREAK_SYSTEM_PACKAGES", "1");
    /* Or a pip.py in the workspace would stand in for pip. */
    suggest(command, settings, "PYTHONSAFEPATH", "1");
    return chore_run(run->target, command, "installing the packages", err);
}

static bool finish_as_root(const struct run *run, const char *line, GError **err)
{
    PbRunRequest command = PB_INIT(RunRequest);

    command.cmd = (char *)line;
    command.user = "0";
    command.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    command.timeout_seconds = INSTALL_SECONDS;
    return !line || chore_run(run->target, &command, "linking the packages", err);
}

static bool install_with(const struct run *run, const struct template *template,
                         const struct installer *installer, const GPtrArray *names, GError **err)
{
    g_autoptr(GPtrArray) hosts = registry_of(run->target, template, installer->bundle, err);

    if (!hosts)
        return false;
    bool ok = egress_override(run->target, hosts, err) && run_installer(run, installer, names, err);
    return egress_override(run->target, NULL, ok ? err : NULL) && ok &&
           finish_as_root(run, installer->as_root, err);
}

static bool install(const struct run *run, GError **err)
{
    const struct template *template = catalog_peek(run->target->placement->template_digest, err);
    g_auto(package_lists) lists = { 0 };

    if (!template || !packages_sort(run->request, usual_manager(run, template), &lists, err))
        return false;
    if (lists.names[PACKAGE_NPM] && run->target->placement->settings->hardened)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "packages: npm installs outside what a hardened sandbox may change; use a "
                    "template that has them installed");
    for (size_t i = 0; i < PACKAGE_MANAGERS; i++)
        if (lists.names[i] && !install_with(run, template, &installers[i], lists.names[i], err))
            return false;
    return true;
}

static bool install_in_turn(const struct run *run, GError **err)
{
    sandbox *target = run->target;

    target->installs++;
    bool locked = fiber_lock(&target->installing, err);
    bool ok = locked && install(run, err);

    target->installs--;
    if (locked)
        fiber_unlock(&target->installing);
    waitq_wake(&target->installing.released);
    return ok;
}

bool run_await_installs(struct run *run, GError **err)
{
    while (run->target->installs)
        if (!waitq_wait(&run->target->installing.released, err))
            return false;
    return true;
}

bool run_install(struct run *run, GError **err)
{
    return (!run->request->n_packages || install_in_turn(run, err)) && run_await_installs(run, err);
}
