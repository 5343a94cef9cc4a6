#include "api/cli/harness/capabilities.h"

#include "api/cli/options/command.h"
#include "api/harness/mcp/protocol.h"
#include "api/harness/mcp/tool.h"
#include "common/base/language.h"

#define FORMAT_VERSION 1

/* `words` is parted by bars. */
static json_t *list_of(const char *words)
{
    g_auto(GStrv) each = g_strsplit(words, "|", -1);
    json_t *list = json_array();

    for (char **word = each; *word; word++)
        json_array_append_new(list, json_string(*word));
    return list;
}

/* The public methods' names, by their service's full name. */
static json_t *services(void)
{
    json_t *all = json_object();

    for (const struct method *method = methods; method < methods + METHOD_COUNT; method++) {
        g_auto(GStrv) parts = g_strsplit(method->path + 1, "/", 2);

        if (!method->public)
            continue;
        if (!json_object_get(all, parts[0]))
            json_object_set_new(all, parts[0], json_array());
        json_array_append_new(json_object_get(all, parts[0]), json_string(parts[1]));
    }
    return all;
}

static json_t *mcp(void)
{
    g_autofree char *versions = g_strjoinv("|", (char **)mcp_versions);
    g_autoptr(json_t) described = tools_describe();
    const json_t *tools = json_object_get(described, "tools");
    json_t *names = json_array();

    for (size_t i = 0; i < json_array_size(tools); i++)
        json_array_append(names, json_object_get(json_array_get(tools, i), "name"));
    return json_pack("{so so so}", "versions", list_of(versions), "transports",
                     list_of("stdio|streamable-http"), "tools", names);
}

json_t *capabilities_describe(void)
{
    json_t *commands = json_array();

    for (const struct command *const *each = paddock_command.commands; *each; each++)
        json_array_append_new(commands, json_string((*each)->name));
    return json_pack(
        "{si ss ss so s{so s{so} s{so} s{} s{}} so so so so so}", "format", FORMAT_VERSION, "name",
        "paddock", "version", PADDOCK_VERSION, "commands", commands, "protocols", "mcp", mcp(),
        "proxy", "ops", list_of("ping|exec|read|write|destroy"), "api", "transports",
        list_of("connect|grpc"), "agentbox", "e2b", "services", services(), "task_kinds",
        list_of("command|code|terminal|batch|agent"), "engines", list_of("kvm|emulation"),
        "languages", list_of(LANGUAGE_NAMES), "network_modes", list_of("none|allowlist|full"));
}
