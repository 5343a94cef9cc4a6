#include "api/cli/projects/blueprint.h"

#include "api/cli/options/sandbox.h"
#include "api/cli/projects/caches.h"
#include "api/cli/templates/making.h"
#include "common/templates/hint.h"

#define TASK_MEMORY_MIB 4096
/* Raise it when a warm snapshot's content changes. */
#define WARM_VERSION "2"
#define PREPARE_PATH "/tmp/paddock-prepare"

static const char *const usual_watched[] = {
    "package.json", "package-lock.json", "pnpm-lock.yaml",
    "yarn.lock",    "pyproject.toml",    "requirements*.txt",
    "poetry.lock",  "uv.lock",           "go.mod",
    "go.sum",       "Cargo.toml",        "Cargo.lock",
    NULL,
};

/* Either may be NULL. */
static char **join(blueprint *self, char *const *first, char *const *second)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (first)
        g_strv_builder_addv(builder, (const char **)first);
    if (second)
        g_strv_builder_addv(builder, (const char **)second);
    char **words = g_strv_builder_end(builder);
    g_ptr_array_add(self->lists, words);
    return words;
}

static void fill_in(blueprint *self, struct recipe_words *words)
{
    const struct recipe_words *own = &self->project->words;
    struct policy_words *network = &words->network;

    words->template = words->template ?: own->template;
    words->cpus = words->cpus ?: own->cpus;
    words->memory = words->memory ?: own->memory;
    words->disk = words->disk ?: own->disk;
    words->grants = words->grants ?: own->grants;
    if (!network->mode && !network->allow && !network->profile) {
        network->mode = own->network.mode;
        network->allow = own->network.allow;
        network->deny = join(self, own->network.deny, network->deny);
    }
    for (char **name = self->project->caches; name && *name; name++)
        words->env = join(self, words->env, (char **)GIT_WORDS(cache_variable(*name)));
    words->env = join(self, words->env, own->env);
}

const char *const *blueprint_watched(const blueprint *self)
{
    return self->project->watch ? (const char *const *)self->project->watch : usual_watched;
}

/* Their ids in the commit that is checked out. */
static char *list_watched(blueprint *self, GError **err)
{
    const repo *from = self->checkout.from;
    GChecksumType kind = g_str_equal(from->format, "sha1") ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256;
    g_autofree char *no_files = g_compute_checksum_for_data(kind, (guchar *)"tree 0", 7);
    char **words = join(
        self, (char **)GIT_WORDS("diff-tree", "-r", no_files, self->checkout.head.commit, "--"),
        (char **)blueprint_watched(self));

    if (!*blueprint_watched(self))
        return g_strdup("");
    /* So a * stays within one folder, and git need not read the others. */
    return git_run(
        from,
        &(struct git_call){ (const char **)words, .env = GIT_WORDS("GIT_GLOB_PATHSPECS", "1") },
        err);
}

static bool name_snapshot(blueprint *self, GError **err)
{
    g_autofree char *watched = list_watched(self, err);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    PbSettings kept = self->recipe->settings;

    if (!watched)
        return false;
    /* A sandbox that starts from the snapshot is given these afresh. */
    kept.network = NULL;
    kept.n_grants = kept.n_node_labels = 0;
    g_autoptr(GBytes) settings = pb_pack(&kept);
    for (const char *const *part = GIT_WORDS(WARM_VERSION, watched, self->project->prepare ?: "",
                                             self->checkout.name, self->checkout.email);
         *part; part++)
        g_checksum_update(sum, (const guchar *)*part, (ssize_t)strlen(*part) + 1);
    g_checksum_update(sum, g_bytes_get_data(settings, NULL), (ssize_t)g_bytes_get_size(settings));
    self->snapshot =
        cell("warm-%s-%.32s", repo_mark(self->checkout.from), g_checksum_get_string(sum));
    return true;
}

static bool check_volumes(const PbSettings *settings, GError **err)
{
    for (size_t i = 0; i < settings->n_volumes; i++) {
        g_autofree char *path = g_canonicalize_filename(settings->volumes[i]->path, "/");

        if (g_str_has_prefix(cell("%s/", path), CHECKOUT "/"))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "--volume: a task's checkout is in " CHECKOUT "; mount %s elsewhere",
                        settings->volumes[i]->name);
    }
    return true;
}

blueprint *blueprint_new(const project *from, const struct agent *agent,
                         const struct checkout *checkout, GError **err)
{
    g_autoptr(blueprint) self = g_new0(blueprint, 1);
    struct recipe_words words = *recipe_words_given();

    self->project = from;
    self->checkout = *checkout;
    self->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    if (from)
        fill_in(self, &words);
    if (agent && !words.template)
        words.template = AGENTS_TEMPLATE;
    words.workdir = CHECKOUT;
    /* A tenant's default would delete work that has not been fetched. */
    words.max_lifetime = words.max_lifetime ?: "never";
    if (!(self->recipe = recipe_read(&words, "--", err)))
        return NULL;
    if (from && !words.policy && from->policy)
        self->recipe->settings.policy = from->policy;
    if (!words.memory)
        self->recipe->settings.usual_memory_mib = TASK_MEMORY_MIB;
    return check_volumes(&self->recipe->settings, err) &&
                   checkout_read_author(&self->checkout, err) && (!from || name_snapshot(self, err))
               ? g_steal_pointer(&self)
               : NULL;
}

void blueprint_free(blueprint *self)
{
    g_clear_pointer(&self->recipe, recipe_free);
    g_ptr_array_unref(self->lists);
    g_free(self);
}

void blueprint_add_grant(blueprint *self, const char *name)
{
    PbSettings *settings = &self->recipe->settings;

    if (words_contain(settings->grants, settings->n_grants, name))
        return;
    char **grants = join(self, settings->grants, (char **)GIT_WORDS(name));
    WORDS_LEND(settings, grants, grants);
}

bool blueprint_find_warm(blueprint *self, client *api, GError **err)
{
    PbGetSnapshotRequest request = PB_INIT(GetSnapshotRequest);
    g_autoptr(GError) error = NULL;

    if (!self->snapshot)
        return true;
    request.name = (char *)self->snapshot;
    g_autoptr(PbSnapshot) found = client_call_paced(api, METHOD_GET_SNAPSHOT, &request, &error);
    if (found && git_is_id(self->checkout.from, found->note))
        self->warm_commit = cell("%s", found->note);
    return found || error_code(error) == CODE_NOT_FOUND || fail_with(err, error);
}

static bool add_caches(blueprint *self, client *api, bool warming, GError **err)
{
    GPtrArray *volumes = self->recipe->volumes;

    if (!self->project || !self->project->caches || !*self->project->caches)
        return true;
    PbVolumeMount *mount = caches_mount(api, self->checkout.from, warming, err);
    if (mount)
        g_ptr_array_add(volumes, mount);
    PAIRS_LEND(&self->recipe->settings, volumes, volumes);
    return mount != NULL;
}

/* The names at the top of the commit, from which the server may choose a template. */
static bool add_manifests(blueprint *self, PbCreateSandboxRequest *request, GError **err)
{
    g_autofree char *names =
        git_ask(self->checkout.from, err, "ls-tree", "--name-only", self->checkout.head.commit);
    g_autoptr(GStrvBuilder) known = g_strv_builder_new();

    for (char *rest = names, *name; (name = git_next_line(&rest));) {
        struct hint hint = { 0 };

        hint_from_files(&hint, &name, 1);
        if (hint.template)
            g_strv_builder_add(known, name);
    }
    char **manifests = g_strv_builder_end(known);
    g_ptr_array_add(self->lists, manifests);
    WORDS_LEND(request, manifests, manifests);
    return names != NULL;
}

bool blueprint_create(blueprint *self, const char *name, bool warming, struct guest *out,
                      GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);

    if (self->warm_commit)
        self->recipe->settings.template_ = (char *)self->snapshot;
    else if (!add_caches(self, out->api, warming, err) || !add_manifests(self, &request, err))
        return false;
    request.name = (char *)name;
    RECIPE_LEND(&request, self->recipe);
    if (!read_wait(&request.wait_seconds, err))
        return false;
    client_allow_wait(out->api, request.wait_seconds);
    g_autoptr(PbSandbox) made = making_create(out->api, &request, err);
    if (made)
        out->id = cell("%s", made->id);
    else if (self->warm_commit && error_code(*err) == CODE_FAILED_PRECONDITION)
        fail_within(err,
                    "start from the warm snapshot, which `paddock project warm --anew` replaces: ");
    return made != NULL;
}

static bool prepare(const project *from, const struct guest *in, GError **err)
{
    /* Without a #! line, the shell takes it for one of its own. */
    struct guest_command command = { from->prepare_file,
                                     GUEST_SCRIPT("chmod +x $1; $1", PREPARE_PATH), .shown = true };

    say("running %s", from->prepare_file);
    return guest_write(in, PREPARE_PATH, from->prepare, strlen(from->prepare), false, err) &&
           guest_run(in, &command, err) && checkout_settle(in, err);
}

bool blueprint_fill(const blueprint *self, const struct guest *in, GError **err)
{
    if (self->warm_commit)
        return checkout_update(&self->checkout, in, self->warm_commit, err);
    return checkout_create(&self->checkout, in, err) &&
           (!self->project || !self->project->prepare || prepare(self->project, in, err));
}
