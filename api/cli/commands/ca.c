/* The ca group. */
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"
#include "common/base/file.h"
#include "common/pki/certificate.h"

static gboolean in_guest;

static const GOptionEntry path_options[] = {
    OPTION_FLAG("guest", &in_guest, "Print where a sandbox with a grant finds it"),
    { 0 },
};

static PbAuthority *get_authority(GError **err)
{
    return client_call_once(METHOD_GET_AUTHORITY,
                            &(PbGetAuthorityRequest)PB_INIT(GetAuthorityRequest), err);
}

/* Readers of PEM skip the text before a certificate. */
static void add_rows(table *rows, const void *message)
{
    const PbAuthority *authority = message;

    table_add(rows, "Fingerprint:", authority->fingerprint, NULL);
    describe_time_row(rows, "Created:", authority->created_at);
}

static bool show(struct invocation *call, GError **err)
{
    g_autoptr(PbAuthority) authority = get_authority(err);

    if (!authority)
        return false;
    g_auto(GStrv) lines = g_strsplit(authority->certificate, "\n", -1);
    print_one(call->json, &(struct view){ NULL, add_rows }, authority);
    for (char **line = lines; !call->json && *line && **line; line++)
        print_line("%s", *line);
    return true;
}

static const struct command show_command = {
    .name = "show",
    .summary = "Print its fingerprint and its certificate",
    .usage = "[OPTIONS]",
    .example = "paddock ca show | openssl x509 -noout -text",
    .run = show,
};

static const char *save(const char *certificate, GError **err)
{
    const char *folder = cell("%s/paddock/authorities", g_get_user_config_dir());
    g_autofree char *fingerprint = certificate_fingerprint(certificate, err);

    if (!fingerprint)
        return NULL;
    const char *path = cell("%s/%s.crt", folder, fingerprint);
    bool made = g_mkdir_with_parents(folder, 0700) == 0 || fail_errno(err, "make %s", folder);
    return made && file_replace(path, certificate, -1, 0644, err) ? path : NULL;
}

static bool show_path(struct invocation *call, GError **err)
{
    g_autoptr(PbAuthority) authority = get_authority(err);

    if (!authority)
        return false;
    const char *path = in_guest ? authority->guest_path : save(authority->certificate, err);
    if (path && call->json)
        print_json(json_pack("{ss}", "path", path));
    else if (path)
        print_line("%s", path);
    return path != NULL;
}

static const struct command path_command = {
    .name = "path",
    .summary = "Save its certificate on this machine, and print the file's path",
    .usage = "[OPTIONS]",
    .example = "openssl x509 -noout -dates -in \"$(paddock ca path)\"",
    .options = { path_options },
    .run = show_path,
};

static bool rotate(struct invocation *call, GError **err)
{
    PbRotateAuthorityRequest request = PB_INIT(RotateAuthorityRequest);
    g_autoptr(PbAuthority) authority = client_call_once(METHOD_ROTATE_AUTHORITY, &request, err);

    if (!authority)
        return false;
    say_pending(authority->pending_sandboxes);
    if (!call->json)
        say("sandboxes now trust the new CA; restart any process that had loaded the old one");
    print_reply(call->json, authority, "%s", authority->fingerprint);
    return true;
}

static const struct command rotate_command = {
    .name = "rotate",
    .summary = "Replace it, also in live sandboxes, and print the new fingerprint",
    .usage = "[OPTIONS]",
    .example = "paddock ca rotate",
    .run = rotate,
};

const struct command ca_command = {
    .name = "ca",
    .summary = "Manage the authority that sandboxes trust for their grants' domains",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock ca show",
    .commands = COMMANDS(&show_command, &path_command, &rotate_command),
};
