#include "scheduler/core/grants/providers.h"

#include "common/grant/header.h"

#define TARGET(domain, header, format)                                                             \
    &(PbGrantTarget)                                                                               \
    {                                                                                              \
        PROTOBUF_C_MESSAGE_INIT(PB_TYPE(GrantTarget)), domain, HTTPS_PORT, header, format          \
    }

static struct provider {
    char *name;
    char *variables[3];
    PbGrantTarget *targets[4];
} providers[] = {
    { "anthropic",
      { "ANTHROPIC_API_KEY" },
      { TARGET("api.anthropic.com", "x-api-key", VALUE_MARK) } },
    { "github",
      { "GITHUB_TOKEN", "GH_TOKEN" },
      { TARGET("api.github.com", AUTHORIZATION, BEARER_FORMAT),
        TARGET("uploads.github.com", AUTHORIZATION, BEARER_FORMAT),
        /* For git, which is served only under Basic. */
        TARGET("github.com", AUTHORIZATION, "Basic x-access-token:" VALUE_MARK) } },
    { "openai", { "OPENAI_API_KEY" }, { TARGET("api.openai.com", AUTHORIZATION, BEARER_FORMAT) } },
};

static PbGrantProvider *describe(struct provider *known)
{
    PbGrantProvider provider = PB_INIT(GrantProvider);

    provider.name = known->name;
    provider.variables = known->variables;
    provider.n_variables = g_strv_length(known->variables);
    provider.targets = known->targets;
    while (known->targets[provider.n_targets])
        provider.n_targets++;
    return pb_copy(&provider);
}

GPtrArray *providers_list(void)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(pb_free);

    for (size_t i = 0; i < G_N_ELEMENTS(providers); i++)
        g_ptr_array_add(all, describe(&providers[i]));
    return all;
}

PbGrantProvider *provider_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(providers); i++)
        if (g_ascii_strcasecmp(name, providers[i].name) == 0)
            return describe(&providers[i]);
    return NULL;
}
