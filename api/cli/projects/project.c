#include "api/cli/projects/project.h"

#include <errno.h>

#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/options/fields.h"
#include "api/cli/projects/caches.h"
#include "common/network/bundle.h"
#include "common/network/policy.h"
#include "common/tree/path.h"

#define PROJECT_VERSION 1
#define KEYS                                                                                       \
    "version, template, cpus, memory, disk, env, network, grants, caches, prepare, watch, "        \
    "prompt_file, policy, host_tools, host_rules, services"

/* Its author may be a stranger, so no link may lead it to a file of the user's. */
static const char *find_file(const repo *in, const char *name, GError **err)
{
    scoped_fd int top = open(in->top, O_PATH | O_CLOEXEC);
    scoped_fd int fd = open_beneath(top, name, O_PATH);
    const char *path = cell("%s/%s", in->top, name);
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    struct stat info;

    if (fd < 0 && errno == ENOENT)
        fail(err, CODE_NOT_FOUND, "there is no file %s at the top of the working tree", name);
    else if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) ||
             strstr(plain + strlen(in->top), "/.git/"))
        fail(err, CODE_INVALID_ARGUMENT,
             "%s must be a plain file within the working tree, reached through no link", name);
    else
        return path;
    return NULL;
}

/* Its text becomes part of what is trusted. */
static char *take_file(project *self, const char *name, GError **err)
{
    const char *path = find_file(self->repo, name, err);
    char *text = path ? text_file_read(path, YML_BYTES_MAX, err) : NULL;

    if (text)
        g_checksum_update(self->digest, (const guchar *)text, (ssize_t)strlen(text) + 1);
    return text;
}

static bool check_mode(const char *text, GError **err)
{
    return parse_word("", text, PB_TYPE(NetworkMode), &(unsigned){ 0 }, err);
}

static bool check_bundle(const char *text, GError **err)
{
    return is_bundle(text) || fail(err, CODE_INVALID_ARGUMENT,
                                   "\"%s\" is no bundle; give cargo, debian, github, go, npm or "
                                   "pypi, or put it under `domains`",
                                   text);
}

static bool check_entry(const char *text, GError **err)
{
    g_autofree char *entry = policy_entry_canonical(text, err);

    return entry != NULL;
}

static bool check_watched(const char *text, GError **err)
{
    return (*text != '/' && *text != ':' && !strstr(cell("/%s/", text), "/../")) ||
           fail(err, CODE_INVALID_ARGUMENT, "give a path or a pattern within the working tree");
}

static bool read_network(const yml *node, struct policy_words *out, GError **err)
{
    g_autoptr(GStrvBuilder) allowed = g_strv_builder_new();
    g_auto(GStrv) bundles = NULL;
    g_auto(GStrv) domains = NULL;

    if (!yml_check_keys(node, "mode, bundles, domains, deny", err) ||
        !field_text(node, "mode", check_mode, &out->mode, err) ||
        !field_list(node, "bundles", check_bundle, &bundles, err) ||
        !field_list(node, "domains", check_entry, &domains, err) ||
        !field_list(node, "deny", check_entry, &out->deny, err))
        return false;
    if (bundles)
        g_strv_builder_addv(allowed, (const char **)bundles);
    if (domains)
        g_strv_builder_addv(allowed, (const char **)domains);
    out->allow = g_strv_builder_end(allowed);
    return !out->mode || !*out->allow || g_ascii_strcasecmp(out->mode, "allowlist") == 0 ||
           yml_fail(yml_get(node, "mode"), err,
                    "bundles and domains are for the mode allowlist; leave out one or the other");
}

/* Sets *text, if the key names a file. */
static bool read_named(project *self, const char *key, const char **name, char **text, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (!field_text(self->root, key, NULL, (char **)name, err))
        return false;
    *text = *name ? take_file(self, *name, &error) : NULL;
    return !error || yml_fail(yml_get(self->root, key), err, "%s", error->message);
}

/* Only the text is trusted: a merge may change the file while a task starts. */
static bool read_path(project *self, const char *key, char **path, char **text, GError **err)
{
    const char *name = NULL;

    if (!read_named(self, key, &name, text, err))
        return false;
    *path = name ? (char *)cell("%s/%s", self->repo->top, name) : NULL;
    return true;
}

static bool read_rules(project *self, GError **err)
{
    const yml *root = self->root;
    g_autoptr(GError) error = NULL;

    if (!read_path(self, "policy", &self->words.policy, &self->policy, err) ||
        !read_path(self, "host_rules", &self->tools.rules, &self->tools.rules_text, err) ||
        !field_list(root, "host_tools", NULL, &self->tools.names, err))
        return false;
    g_autofree char *text =
        self->words.policy ? policy_file_read(self->words.policy, &error) : NULL;
    if (error)
        return yml_fail(yml_get(root, "policy"), err, "%s", error->message);
    return tool_words_are_empty(&self->tools) || tool_words_check(&self->tools, &error) ||
           yml_fail(yml_get(root, "host_rules") ?: yml_get(root, "host_tools"), err, "%s",
                    error->message);
}

static bool read_keys(project *self, GError **err)
{
    const yml *root = self->root, *version = yml_get(root, "version");
    struct recipe_words *words = &self->words;
    double number = PROJECT_VERSION;

    if (!yml_number(version, 1, G_MAXINT, &number, err))
        return false;
    if (number != PROJECT_VERSION)
        return yml_fail(version, err, "this paddock reads version %d; upgrade it", PROJECT_VERSION);
    return yml_check_keys(root, KEYS, err) && field_machine(root, words, err) &&
           read_network(yml_get(root, "network"), &words->network, err) &&
           field_list(root, "grants", NULL, &words->grants, err) &&
           field_list(root, "caches", cache_check, &self->caches, err) &&
           field_list(root, "watch", check_watched, &self->watch, err) &&
           field_text(root, "prompt_file", NULL, &(char *){ NULL }, err) &&
           read_named(self, "prepare", &self->prepare_file, &self->prepare, err) &&
           read_rules(self, err) &&
           (self->services = services_read(yml_get(root, "services"), err));
}

bool project_exists(const repo *in)
{
    return lstat(cell("%s/" PROJECT_FILE, in->top), &(struct stat){ 0 }) == 0;
}

project *project_read(const repo *in, GError **err)
{
    g_autoptr(project) self = g_new0(project, 1);

    self->repo = in;
    self->digest = g_checksum_new(G_CHECKSUM_SHA256);
    if (!project_exists(in)) {
        fail(err, CODE_NOT_FOUND,
             "%s has no " PROJECT_FILE "; make one with `paddock project init`", in->top);
        return NULL;
    }
    g_autofree char *text = take_file(self, PROJECT_FILE, err);
    if (!text)
        return NULL;
    if ((self->root = yml_read(text, strlen(text), err)) && read_keys(self, err))
        return g_steal_pointer(&self);
    fail_within(err, PROJECT_FILE ": ");
    return NULL;
}

bool project_find_prompt(const project *self, const char **path, GError **err)
{
    const yml *node = yml_get(self->root, "prompt_file");
    g_autoptr(GError) error = NULL;

    if (node)
        *path = find_file(self->repo, node->text, &error);
    return !error || yml_fail(node, err, "%s", error->message) ||
           fail_within(err, PROJECT_FILE ": ");
}

void project_free(project *self)
{
    g_clear_pointer(&self->services, g_ptr_array_unref);
    g_clear_pointer(&self->root, yml_free);
    g_checksum_free(self->digest);
    g_strfreev(self->words.env);
    g_strfreev(self->words.grants);
    g_strfreev(self->words.network.allow);
    g_strfreev(self->words.network.deny);
    g_strfreev(self->tools.names);
    g_strfreev(self->caches);
    g_strfreev(self->watch);
    g_free(self->prepare);
    g_free(self->policy);
    g_free(self->tools.rules_text);
    g_free(self);
}
