/* The services group. */
#include "api/cli/options/command.h"
#include "api/cli/projects/trust.h"
#include "api/cli/services/describe.h"
#include "common/json/json.h"

static bool available(struct invocation *call, GError **err)
{
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) array = json_array();

    table_add(rows, "NAME", "PORT", "VARIABLE", "TEMPLATE", "IMAGE", "RUNS", NULL);
    for (const struct service_kind *kind = service_kinds; kind->name; kind++) {
        const service usual = { kind->name, kind, .port = kind->port };
        const char *variable = service_variable(&usual, "URL");

        table_add(rows, kind->name, cell("%u", kind->port), variable, kind->built_in ?: "-",
                  kind->image, kind->summary, NULL);
        json_array_append_new(array, json_pack("{ss si ss ss ss? ss ss}", "name", kind->name,
                                               "port", kind->port, "variable", variable, "url",
                                               service_url(&usual), "template", kind->built_in,
                                               "image", kind->image, "summary", kind->summary));
    }
    if (call->json)
        print_json(json_incref(array));
    else
        table_show(rows, print_line);
    return true;
}

static bool show(struct invocation *call, GError **err)
{
    g_autoptr(repo) here = repo_find(err);
    g_autoptr(project) self = here ? project_read(here, err) : NULL;
    g_autoptr(table) rows = table_new();
    g_autoptr(GError) doubt = NULL;

    if (!self)
        return false;
    if (!self->services->len)
        say(PROJECT_FILE " has no `services`; `paddock services available` lists some");
    else if (!trust_check(self, &doubt))
        say("%s", doubt->message);
    describe_services(rows, self->services);
    if (call->json)
        print_json(services_to_json(self->services));
    else
        table_show(rows, print_line);
    return true;
}

static const struct command available_command = {
    .name = "available",
    .summary = "List the servers that a task can ask for by name",
    .usage = "",
    .example = "paddock services available",
    .no_cluster = true,
    .run = available,
};

static const struct command show_command = {
    .name = "show",
    .summary = "Show this project's services, and the variables that they set",
    .usage = "",
    .example = "paddock services show",
    .no_cluster = true,
    .run = show,
};

const struct command services_command = {
    .name = "services",
    .summary = "Look up the databases and other servers that tasks get",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock services available",
    .commands = COMMANDS(&available_command, &show_command),
};
