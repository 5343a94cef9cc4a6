/* From an index to one image's layers and settings: https://github.com/opencontainers/image-spec */
#include <stdio.h>

#include "common/base/fd.h"
#include "common/base/validate.h"
#include "common/json/json.h"
#include "nodeagent/importer/members.h"
#include "nodeagent/importer/registry.h"
#include "nodeagent/importer/steps.h"
#include "nodeagent/storage/manifest.h"

#define DOCKER_MEMBER "manifest.json"
#define INDEXES_MAX 4
/* A node keeps these in memory for each image that it has run. */
#define ENV_BYTES_MAX ((size_t)128 << 10)
#define USER_BYTES_MAX 256
#define DEFAULT_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define NPM_VARIABLE "npm_config_registry="

#define fail_image(err, ...) fail(err, CODE_INVALID_ARGUMENT, __VA_ARGS__)

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static json_t *read_member(const char *member, GError **err)
{
    scoped_fd int fd = member_open(member, err);

    if (fd >= 0 && lseek(fd, 0, SEEK_END) > (off_t)DOCUMENT_MAX) {
        fail_image(err, "the image's %.200s is over %zu MiB", member, DOCUMENT_MAX >> 20);
        return NULL;
    }
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, err);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    json_t *json = bytes ? json_from_text(bytes, err) : NULL;

    if (bytes && !json)
        fail_within(err, "the image's %.200s: ", member);
    return json;
}

/* `source` is NULL for an archive. */
static json_t *read_named(registry *source, const char *kind, const json_t *descriptor,
                          GError **err)
{
    const char *digest = text_of(descriptor, "digest");
    g_autofree char *member = member_of_digest(digest, err);

    return member && (!source || registry_fetch(source, kind, digest, DOCUMENT_MAX, err))
               ? read_member(member, err)
               : NULL;
}

/* What does not say is taken to fit. */
static bool fits(const json_t *platform)
{
    return g_strv_contains((const char *[]){ "", "linux", NULL }, text_of(platform, "os")) &&
           g_strv_contains((const char *[]){ "", "amd64", "x86_64", NULL },
                           text_of(platform, "architecture"));
}

static bool fail_platform(GError **err)
{
    return fail_image(err, "the image is not for linux/amd64; build it for that platform");
}

static bool fail_many(GError **err)
{
    return fail_image(err, "the archive must hold exactly one image; save that one alone");
}

static const char *variant_of(const json_t *descriptor)
{
    return text_of(json_object_get(descriptor, "platform"), "variant");
}

/* The lowest variant runs on the most hosts. An archive's own index may list unrelated images. */
static const json_t *choose(const json_t *manifests, bool of_archive, GError **err)
{
    const json_t *chosen = NULL;
    const json_t *each;
    size_t i;

    json_array_foreach(manifests, i, each)
    {
        if (!fits(json_object_get(each, "platform")) ||
            *text_of(json_object_get(each, "annotations"), "io.containerd.manifest.subject"))
            continue;
        int order = chosen ? strcmp(variant_of(each), variant_of(chosen)) : -1;

        if (order < 0)
            chosen = each;
        if (of_archive && !g_str_equal(text_of(each, "digest"), text_of(chosen, "digest")) &&
            order == 0) {
            fail_many(err);
            return NULL;
        }
    }
    if (!chosen)
        fail_platform(err);
    return chosen;
}

static json_t *find_manifest(registry *source, GError **err)
{
    json_t *json = read_member(TOP_MEMBER, err);

    for (int depth = 0; json_object_get(json, "manifests") && depth < INDEXES_MAX; depth++) {
        g_autoptr(json_t) index = json;
        const json_t *next = choose(json_object_get(index, "manifests"), !source && !depth, err);

        json = next ? read_named(source, "manifests", next, err) : NULL;
    }
    if (!json || json_object_get(json, "config"))
        return json;
    json_decref(json);
    fail_image(err, "it is not an OCI image, nor a Docker one of schema 2; push it again with a "
                    "current tool");
    return NULL;
}

/* A layer is a descriptor, or in a Docker archive the name of a member. */
static bool take_layers(const json_t *layers, const json_t *config, uint64_t room,
                        PbImportResult *result, GError **err)
{
    const json_t *diff_ids = json_object_get(json_object_get(config, "rootfs"), "diff_ids");
    size_t count = json_array_size(layers);

    if (!diff_ids || count != json_array_size(diff_ids))
        return fail_image(err, "its config does not list its layers; is it a container image?");
    if (count > LAYERS_MAX)
        return fail_image(err, "the image has %zu layers; merge them into at most %d", count,
                          LAYERS_MAX);
    result->layers = g_new(PbImageLayer *, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *each = json_array_get(layers, i);
        PbImageLayer layer = PB_INIT(ImageLayer);

        layer.digest = (char *)text_of(each, "digest");
        layer.size = json_integer_value(json_object_get(each, "size"));
        layer.diff_id = (char *)(json_string_value(json_array_get(diff_ids, i)) ?: "");
        g_autofree char *member =
            g_strdup(json_string_value(each)) ?: member_of_digest(layer.digest, err);
        if (!member)
            return false;
        if (layer.size > room)
            return fail_too_large(err);
        room -= layer.size;
        layer.member = member;
        result->layers[result->n_layers++] = pb_copy(&layer);
    }
    return true;
}

static bool take_settings(const json_t *settings, PbImportResult *result, GError **err)
{
    const json_t *env = json_object_get(settings, "Env");
    const char *workdir = text_of(settings, "WorkingDir");
    g_autoptr(GString) npm = g_string_new(NULL);
    const json_t *each;
    size_t env_bytes = 0;
    size_t i;

    if (strlen(text_of(settings, "User")) > USER_BYTES_MAX)
        return fail_image(err, "the image's USER is over %d bytes; shorten it", USER_BYTES_MAX);
    result->user = g_strdup(*text_of(settings, "User") ? text_of(settings, "User") : "root");
    result->workdir = g_canonicalize_filename(*workdir ? workdir : "/workspace", "/");
    /* Of two with one name, the later wins. */
    result->env = g_new(char *, json_array_size(env) + 1);
    result->env[result->n_env++] = g_strdup(DEFAULT_PATH);
    json_array_foreach(env, i, each)
    {
        const char *pair = json_string_value(each) ?: "";

        env_bytes += strlen(pair) + 1;
        if (env_bytes > ENV_BYTES_MAX)
            return fail_image(err, "the image's ENV is over %zu KiB; shorten it",
                              ENV_BYTES_MAX >> 10);
        if (*pair != '=' && strchr(pair, '='))
            result->env[result->n_env++] = g_strdup(pair);
        if (g_ascii_strncasecmp(pair, NPM_VARIABLE, strlen(NPM_VARIABLE)) == 0)
            g_string_append_printf(npm, "registry=%s\n", pair + strlen(NPM_VARIABLE));
    }
    result->settings = g_strdup(npm->str);
    return workdir_check(result->workdir, err);
}

static bool take(const json_t *layers, const json_t *config, const PbImportJob *job,
                 PbImportResult *result, GError **err)
{
    return config && (fits(config) || fail_platform(err)) &&
           take_layers(layers, config, job->bytes_max, result, err) &&
           take_settings(json_object_get(config, "config"), result, err);
}

static bool describe_oci(registry *source, const PbImportJob *job, PbImportResult *result,
                         GError **err)
{
    g_autoptr(json_t) manifest = find_manifest(source, err);
    g_autoptr(json_t) config =
        manifest ? read_named(source, "blobs", json_object_get(manifest, "config"), err) : NULL;

    return take(json_object_get(manifest, "layers"), config, job, result, err);
}

static bool describe_docker(const PbImportJob *job, PbImportResult *result, GError **err)
{
    g_autoptr(json_t) images = read_member(DOCKER_MEMBER, err);
    const json_t *image = json_array_get(images, 0);

    if (!images || (json_array_size(images) != 1 && !fail_many(err)))
        return false;
    g_autoptr(json_t) config = read_member(text_of(image, "Config"), err);
    return take(json_object_get(image, "Layers"), config, job, result, err);
}

/* Docker 25.0 leaves an image with no tag out of the index, though not out of its own list. */
static bool is_oci_archive(void)
{
    scoped_fd int file = member_open(TOP_MEMBER, NULL);
    g_autoptr(json_t) index = read_member(TOP_MEMBER, NULL);

    return index ? json_array_size(json_object_get(index, "manifests")) > 0 : file >= 0;
}

bool step_describe(const PbImportJob *job, int archive, PbImportResult *result, GError **err)
{
    if (*job->reference) {
        g_autoptr(registry) source = registry_new(job, err);

        printf("Pulling %s\n", job->reference);
        return source && registry_fetch_top(source, err) && describe_oci(source, job, result, err);
    }
    puts("Reading the archive");
    if (!members_extract(archive, job->bytes_max, err))
        return false;
    return is_oci_archive() ? describe_oci(NULL, job, result, err)
                            : describe_docker(job, result, err);
}
