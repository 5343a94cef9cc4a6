/* The template group. */
#include <errno.h>
#include <fcntl.h>

#include "api/cli/base/values.h"
#include "api/cli/options/command.h"
#include "api/cli/templates/making.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"
#include "common/base/fd.h"

#define DIGEST_SHOWN 12
#define MIB (1 << 20)

extern const struct command template_login_command, template_logout_command,
    template_logins_command, template_rules_command;

static struct {
    char *name;
    gboolean anew, for_all;
} given;

static const GOptionEntry build_options[] = {
    OPTION_FLAG("anew", &given.anew, "For an operator: build it again, with the latest packages"),
    { 0 },
};

static const GOptionEntry import_options[] = {
    OPTION_TEXT("name", &given.name, "NAME",
                "What to call it (the image's reference, or the file's name)"),
    OPTION_FLAG("publish", &given.for_all, "For an operator: let every tenant use it"),
    { 0 },
};

static const GOptionEntry delete_options[] = {
    OPTION_FLAG("published", &given.for_all, "For an operator: the one that every tenant has"),
    { 0 },
};

static void add_row(table *rows, const void *message)
{
    const PbTemplate *template = message;
    g_autofree char *created = describe_time(template->created_at, "-");

    table_add(rows, template->name, describe_word(PB_TYPE(TemplateScope), template->scope),
              describe_word(PB_TYPE(TemplateState), template->state),
              cell("%.*s", DIGEST_SHOWN, or_dash(template->digest)),
              template->size_bytes ? describe_size((template->size_bytes + MIB - 1) / MIB) : "-",
              created, template->source, NULL);
}

static bool list(struct invocation *call, GError **err)
{
    static const struct view view = { "NAME SCOPE STATE DIGEST SIZE CREATED SOURCE", add_row };

    return list_print(call->json, METHOD_LIST_TEMPLATES, &view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the templates that you can use",
    .usage = "[OPTIONS]",
    .example = "paddock template list --json",
    .run = list,
};

/* Takes the template, and passes on the failure if it is NULL. */
static bool print_template(const struct invocation *call, PbTemplate *template)
{
    if (!template)
        return false;
    print_reply(call->json, template, "%s", template->name);
    pb_free(template);
    return true;
}

static bool build(struct invocation *call, GError **err)
{
    PbBuildTemplateRequest request = PB_INIT(BuildTemplateRequest);

    if (!(request.name = command_operand(call, "template", err)))
        return false;
    request.anew = given.anew;
    g_autoptr(client) api = client_find(err);
    return api && print_template(
                      call, making_call(api, METHOD_BUILD_TEMPLATE, &request, request.name, err));
}

static const struct command build_command = {
    .name = "build",
    .summary = "Build a template ahead of its first use, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock template build node",
    .options = { build_options },
    .takes_operand = true,
    .operand_kind = "TEMPLATE",
    .run = build,
};

/* Where the suffixes of an archive's name begin, or NULL. */
static const char *suffix_of(const char *path)
{
    static const char *const suffixes[] = { ".tar", ".tar.gz", ".tgz", ".tar.zst", ".oci" };
    size_t length = strlen(path);

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (length > strlen(suffixes[i]) &&
            g_ascii_strcasecmp(path + length - strlen(suffixes[i]), suffixes[i]) == 0)
            return path + length - strlen(suffixes[i]);
    return NULL;
}

static bool is_archive(const char *source)
{
    return strchr("-./", *source) || (suffix_of(source) && !strchr(source, ':')) ||
           g_file_test(source, G_FILE_TEST_IS_REGULAR);
}

static PbTemplate *upload(client *api, PbImportTemplateRequest request, const char *path,
                          GError **err)
{
    bool piped = g_str_equal(path, "-");
    scoped_fd int fd = piped ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *name = g_path_get_basename(path);

    if (suffix_of(name))
        name[suffix_of(name) - name] = '\0';
    request.name = *request.name ? request.name : name;
    if (piped && !given.name)
        fail(err, CODE_INVALID_ARGUMENT, "an archive on stdin has no name; give --name NAME");
    else if (!piped && (fd < 0 || g_file_test(path, G_FILE_TEST_IS_DIR)))
        fail(err, CODE_INVALID_ARGUMENT,
             "%s: %s; give an image's reference, or a file from `docker save`", path,
             g_strerror(fd < 0 ? errno : EISDIR));
    else
        return making_upload(api, &request, piped ? STDIN_FILENO : fd, err);
    return NULL;
}

static bool import(struct invocation *call, GError **err)
{
    PbImportTemplateRequest request = PB_INIT(ImportTemplateRequest);
    char *source = command_operand(call, "image or archive", err);

    if (!source || !parse_text("--name", given.name, &request.name, err))
        return false;
    g_autoptr(client) api = client_find(err);
    if (!api)
        return false;
    request.publish = given.for_all;
    if (is_archive(source))
        return print_template(call, upload(api, request, source, err));
    request.image = source;
    return print_template(
        call, making_call(api, METHOD_IMPORT_TEMPLATE, &request, given.name ?: source, err));
}

static const struct command import_command = {
    .name = "import",
    .summary = "Make a template of an image or a Docker or OCI archive, and print its name",
    .usage = "(IMAGE | FILE | -) [OPTIONS]",
    .example = "docker save app | paddock template import - --name app",
    .options = { import_options },
    .takes_operand = true,
    .run = import,
};

static bool delete_template(struct invocation *call, GError **err)
{
    PbDeleteTemplateRequest request = PB_INIT(DeleteTemplateRequest);

    request.published = given.for_all;
    return (request.name = command_operand(call, "template", err)) &&
           print_template(call, client_call_once(METHOD_DELETE_TEMPLATE, &request, err));
}

static const struct command delete_command = {
    .name = "delete",
    .summary = "Delete a template, and print its name; its sandboxes keep working",
    .usage = "NAME [OPTIONS]",
    .example = "paddock template delete python:3.12",
    .options = { delete_options },
    .takes_operand = true,
    .operand_kind = "TEMPLATE",
    .run = delete_template,
};

const struct command template_command = {
    .name = "template",
    .summary = "Manage what sandboxes start from",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock template import python:3.12",
    .commands = COMMANDS(&list_command, &build_command, &import_command, &delete_command,
                         &template_login_command, &template_logout_command,
                         &template_logins_command, &template_rules_command),
};
