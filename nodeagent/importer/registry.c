#include "nodeagent/importer/registry.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/fd.h"
#include "common/json/json.h"
#include "common/templates/reference.h"
#include "nodeagent/importer/members.h"
#include "nodeagent/importer/steps.h"
#include "nodeagent/importer/web.h"

#define TRIES 3
#define RETRY_US 300000
#define TOKEN_REPLY_MAX 65536

static const char manifest_types[] = "application/vnd.oci.image.index.v1+json, "
                                     "application/vnd.oci.image.manifest.v1+json, "
                                     "application/vnd.docker.distribution.manifest.list.v2+json, "
                                     "application/vnd.docker.distribution.manifest.v2+json, */*";

struct registry {
    const PbImportJob *job;
    reference *image;
    GStrv allowed;
    const char *scheme;
    char *authorization;
};

registry *registry_new(const PbImportJob *job, GError **err)
{
    reference *image = reference_parse(job->reference, err);

    if (!image)
        return NULL;
    registry *self = g_new(registry, 1);
    *self = (registry){ job, image, g_new0(char *, job->n_registries + 1), "https" };
    for (size_t i = 0; i < job->n_registries; i++)
        self->allowed[i] = job->registries[i];
    return self;
}

void registry_free(registry *self)
{
    reference_free(self->image);
    g_free(self->allowed);
    g_free(self->authorization);
    g_free(self);
}

static char *basic_authorization(const registry *self)
{
    g_autofree char *pair = g_strconcat(self->job->user, ":", self->job->password, NULL);
    g_autofree char *encoded = g_base64_encode((const uint8_t *)pair, strlen(pair));

    return *self->job->user ? g_strconcat("Basic ", encoded, NULL) : NULL;
}

static bool fail_status(const registry *self, long status, GError **err)
{
    const reference *image = self->image;

    if (status == 404)
        return fail(err, CODE_NOT_FOUND, "the registry has no image %s; check its name and tag",
                    image->full);
    if (status == 401 || status == 403)
        return fail(err, CODE_PERMISSION_DENIED, "%s refused %s; check the name, and %s",
                    image->registry, image->full,
                    *self->job->user ? "the tenant's login there"
                                     : "if it is private, give the tenant a login there");
    if (status == 429)
        return fail(err, CODE_UNAVAILABLE, "%s limits how often it is pulled from; %s",
                    image->registry,
                    *self->job->user ? "try again later"
                                     : "give the tenant a login there, or try again later");
    return fail(err, CODE_UNAVAILABLE, "%s answered with HTTP status %ld; try again later",
                image->registry, status);
}

static char *challenge_part(const char *challenge, const char *name)
{
    g_autofree char *pattern = g_strconcat("\\b", name, "=(?|\"([^\"]*)\"|([^\\s,]*))", NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, challenge, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup("");
}

/* The scope is our own: the tenant's login buys no more than this one pull. */
static char *token_url(const registry *self, const char *challenge)
{
    g_autofree char *realm = challenge_part(challenge, "realm");
    g_autofree char *service = challenge_part(challenge, "service");
    g_autofree char *escaped = g_uri_escape_string(service, NULL, FALSE);

    return g_strdup_printf("%s%cservice=%s&scope=repository:%s:pull", realm,
                           strchr(realm, '?') ? '&' : '?', escaped, self->image->repository);
}

static char *bearer_authorization(const registry *self, const char *challenge, GError **err)
{
    g_autofree char *url = token_url(self, challenge);
    g_autofree char *basic = basic_authorization(self);
    scoped_fd int file = memfd_create("token", MFD_CLOEXEC);
    struct web_reply reply;

    if (!web_get(&(struct web_request){ url, (const char *const *)self->allowed, NULL, basic, file,
                                        TOKEN_REPLY_MAX },
                 &reply, err))
        return NULL;
    g_free(reply.challenge);
    if (reply.status != 200) {
        fail_status(self, reply.status, err);
        return NULL;
    }
    lseek(file, 0, SEEK_SET);
    g_autoptr(json_t) json = json_loadfd(file, 0, NULL);
    const char *token = json_string_value(json_object_get(json, "token"))
                            ?: json_string_value(json_object_get(json, "access_token"));
    if (token && g_regex_match_simple("^[!-~]+\\z", token, 0, 0))
        return g_strconcat("Bearer ", token, NULL);
    fail(err, CODE_UNAVAILABLE, "the token server of %s gave no token", self->image->registry);
    return NULL;
}

static bool log_in(registry *self, const char *challenge, GError **err)
{
    bool bearer = g_ascii_strncasecmp(challenge, "Bearer", strlen("Bearer")) == 0;

    g_free(self->authorization);
    self->authorization =
        bearer ? bearer_authorization(self, challenge, err) : basic_authorization(self);
    return self->authorization || (!bearer && fail_status(self, 401, err));
}

static bool get(registry *self, const char *path, struct web_request request, bool may_log_in,
                GError **err)
{
    const char *host = g_str_equal(self->image->registry, "docker.io") ? "registry-1.docker.io"
                                                                       : self->image->registry;
    g_autofree char *url =
        g_strdup_printf("%s://%s/v2/%s/%s", self->scheme, host, self->image->repository, path);
    g_autoptr(GError) error = NULL;
    struct web_reply reply;

    request.url = url;
    request.authorization = self->authorization;
    if (!web_get(&request, &reply, &error)) {
        if (!reply.no_tls || !web_is_loopback(url) || g_str_equal(self->scheme, "http"))
            return fail_with(err, error);
        self->scheme = "http";
        return get(self, path, request, may_log_in, err);
    }
    g_autofree char *challenge = reply.challenge;
    /* Also when a token has run out. */
    if (reply.status == 401 && challenge && may_log_in)
        return log_in(self, challenge, err) && get(self, path, request, false, err);
    return reply.status == 200 || fail_status(self, reply.status, err);
}

static bool fetch(registry *self, const char *kind, const char *version, const char *member,
                  uint64_t size_max, GError **err)
{
    g_autofree char *path = g_strconcat(kind, "/", version, NULL);
    g_autofree char *name = member_path(member);
    scoped_fd int file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct web_request request = { .allowed = (const char *const *)self->allowed,
                                   .accept = manifest_types,
                                   .file = file,
                                   .size_max = size_max };

    for (int tries = 1;; tries++) {
        g_autoptr(GError) error = NULL;

        if (get(self, path, request, true, &error))
            break;
        if (error_code(error) != CODE_UNAVAILABLE)
            return fail_with(err, error);
        /* To a client, UNAVAILABLE would be about the cluster. */
        if (tries == TRIES)
            return fail(err, CODE_FAILED_PRECONDITION, "cannot pull %s: %s", self->image->full,
                        error->message);
        g_usleep((gulong)tries * RETRY_US);
    }
    return !g_str_has_prefix(version, DIGEST_PREFIX) ||
           check_digest(file, version, "what the registry sent", err);
}

bool registry_fetch_top(registry *self, GError **err)
{
    return fetch(self, "manifests", self->image->version + 1, TOP_MEMBER, DOCUMENT_MAX, err);
}

bool registry_fetch(registry *self, const char *kind, const char *digest, uint64_t size_max,
                    GError **err)
{
    g_autofree char *member = member_of_digest(digest, err);

    return member && fetch(self, kind, digest, member, size_max, err);
}

bool step_download(const PbImportJob *job, GError **err)
{
    g_autoptr(registry) self = registry_new(job, err);

    for (size_t i = job->known; self && i < job->n_layers; i++) {
        const PbImageLayer *layer = job->layers[i];

        printf("Pulling layer %zu of %zu (%.1f MiB)\n", i + 1, job->n_layers,
               (double)layer->size / (1 << 20));
        if (!registry_fetch(self, "blobs", layer->digest, layer->size, err))
            return false;
    }
    return self != NULL;
}
