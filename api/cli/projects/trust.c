#include "api/cli/projects/trust.h"

#include <errno.h>
#include <unistd.h>

#include "api/cli/base/place.h"
#include "api/cli/base/print.h"
#include "common/base/file.h"

#define TRUST_VERSION "1"
#define RESTRICTS "\nrestricts\n"

static const char *folder(void)
{
    return cell("%s/paddock/trusted", g_get_user_config_dir());
}

static const char *path_of(const repo *in)
{
    g_autofree char *digest = place_digest(in->top);

    return cell("%s/%s", folder(), digest);
}

/* Whether a task might be allowed more without it. */
static bool restricts(const project *self)
{
    const struct policy_words *network = &self->words.network;

    return self->policy || (network->deny && *network->deny) ||
           (network->allow && *network->allow) ||
           (network->mode && g_ascii_strcasecmp(network->mode, "full") != 0);
}

static const char *record_of(const project *self)
{
    return cell("version " TRUST_VERSION "\n%s\n%s%s", g_checksum_get_string(self->digest),
                self->repo->top, restricts(self) ? RESTRICTS : "\n");
}

enum trust trust_of(const project *self)
{
    g_autofree char *record = NULL;

    if (!g_file_get_contents(path_of(self->repo), &record, NULL, NULL))
        return TRUST_NONE;
    return g_str_equal(record, record_of(self)) ? TRUST_GIVEN : TRUST_STALE;
}

bool trust_give(const project *self, GError **err)
{
    return (g_mkdir_with_parents(folder(), 0700) == 0 || fail_errno(err, "make %s", folder())) &&
           file_replace(path_of(self->repo), record_of(self), -1, 0600, err);
}

bool trust_revoke(const repo *in, GError **err)
{
    return unlink(path_of(in)) == 0 || errno == ENOENT || fail_errno(err, "remove %s", path_of(in));
}

bool trust_check(const project *self, GError **err)
{
    enum trust trust = trust_of(self);

    return trust == TRUST_GIVEN ||
           fail(err, CODE_FAILED_PRECONDITION,
                PROJECT_FILE
                " %s; read `paddock project explain`, then run `paddock project trust`",
                trust == TRUST_NONE ? "is not trusted"
                                    : "or a file that it names has changed since it was trusted");
}

static project *read_trusted(const repo *in, GError **err)
{
    g_autoptr(project) self = project_read(in, err);

    return self && trust_check(self, err) ? g_steal_pointer(&self) : NULL;
}

project *project_if_trusted(const repo *in)
{
    g_autoptr(GError) error = NULL;
    project *self = project_exists(in) ? read_trusted(in, &error) : NULL;

    if (error)
        say("going on without the project's settings, or any limit that it sets: %s",
            error->message);
    return self;
}

bool project_for_task(const repo *in, project **out, GError **err)
{
    g_autofree char *record = NULL;

    if (!g_file_get_contents(path_of(in), &record, NULL, NULL) ||
        !g_str_has_suffix(record, RESTRICTS)) {
        *out = project_if_trusted(in);
        return true;
    }
    return (*out = read_trusted(in, err)) ||
           fail_within(err, "the project that you trusted limits its tasks, so none starts without "
                            "it until `paddock project trust --revoke`: ");
}
