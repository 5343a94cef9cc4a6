#include "scheduler/core/grants/draft.h"

#include "common/base/validate.h"
#include "common/grant/header.h"
#include "common/grant/interception.h"
#include "common/grant/rules.h"
#include "common/network/entry.h"
#include "scheduler/core/grants/providers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"

#define DOMAINS_MAX 16
#define RULES_MAX 64
#define VARIABLES_MAX 16
#define WORD_MAX 256

#define refuse(err, ...) fail(err, CODE_INVALID_ARGUMENT, __VA_ARGS__)

static bool is_one_line(const char *text, size_t most)
{
    size_t size = strlen(text);

    return size <= most && g_utf8_validate(text, -1, NULL) && header_value_is_valid(text, size) &&
           !g_ascii_isspace(*text) && (!size || !g_ascii_isspace(text[size - 1]));
}

static bool check_count(const char *what, size_t count, size_t most, GError **err)
{
    return count <= most || refuse(err, "%zu %s is too many; use up to %zu", count, what, most);
}

static bool check_request(const PbAddGrantRequest *request, GError **err)
{
    const char *header = request->header, *format = request->format;

    if (!*request->value || !is_one_line(request->value, SECRET_SIZE_MAX))
        return refuse(err,
                      "a grant's value must be one line of up to %d KiB of text, with no space at "
                      "either end",
                      SECRET_SIZE_MAX >> 10);
    if (*header && (strlen(header) > WORD_MAX || !header_name_is_valid(header)))
        return refuse(err, "header: give its name alone, such as X-Api-Key");
    if (header_is_gateways(header))
        return refuse(err, "header: %s cannot carry a secret; name the one that the server reads",
                      header);
    if (*format && (!is_one_line(format, WORD_MAX) || !strstr(format, VALUE_MARK)))
        return refuse(err, "format: write up to %d bytes that hold %s, such as \"%s\"", WORD_MAX,
                      VALUE_MARK, BEARER_FORMAT);
    return name_check("grant", request->name, err) &&
           check_count("domains", request->n_domains, DOMAINS_MAX, err) &&
           check_count("rules", request->n_rules, RULES_MAX, err) &&
           check_count("variables", request->n_variables, VARIABLES_MAX, err);
}

static PbGrantTarget *target_new(PbGrantTarget target, const PbAddGrantRequest *request)
{
    if (*request->header && !header_name_is(request->header, target.header))
        target.format = header_name_is(request->header, AUTHORIZATION) ? BEARER_FORMAT : VALUE_MARK;
    if (*request->header)
        target.header = request->header;
    if (*request->format)
        target.format = request->format;
    return pb_copy(&target);
}

static bool read_domain(const char *text, struct net_entry *entry, GError **err)
{
    if (!entry_parse(text, entry, err))
        return fail_within(err, "domain ");
    entry->port = entry->port ?: HTTPS_PORT;
    return (*entry->name && *entry->name != '.' && !entry->all_ports) ||
           refuse(err,
                  "domain \"%.80s\": a secret goes only to names that are written out; give each "
                  "as NAME or NAME:PORT",
                  text);
}

/* A domain that `base` lacks is served as its first is. */
static bool list_targets(const PbAddGrantRequest *request, const PbGrant *base, GPtrArray *into,
                         GError **err)
{
    PbGrantTarget usual = PB_INIT(GrantTarget);
    PbGrant listed = PB_INIT(Grant);

    usual.header = AUTHORIZATION;
    usual.format = BEARER_FORMAT;
    for (size_t i = 0; !request->n_domains && i < base->n_targets; i++)
        g_ptr_array_add(into, target_new(*base->targets[i], request));
    for (size_t i = 0; i < request->n_domains; i++) {
        struct net_entry entry;

        if (!read_domain(request->domains[i], &entry, err))
            return false;
        PbGrantTarget target = *(grant_target(base, entry.name, entry.port)
                                     ?: base->n_targets ? *base->targets
                                                        : &usual);
        target.domain = entry.name;
        target.port = entry.port;
        LIST_LEND(&listed, targets, into);
        if (!grant_target(&listed, entry.name, entry.port))
            g_ptr_array_add(into, target_new(target, request));
    }
    return into->len || refuse(err,
                               "the grant %s needs a domain, or one of the providers that "
                               "`paddock grant providers` lists",
                               request->name);
}

static bool list_rules(char *const *rules, size_t count, GPtrArray *into, GError **err)
{
    for (size_t i = 0; i < count; i++) {
        char *rule = rule_canonical(rules[i], err);

        if (!rule)
            return false;
        g_ptr_array_add(into, rule);
    }
    return true;
}

static bool add_variable(GPtrArray *into, const char *name, GError **err)
{
    if (strchr(name, '='))
        return refuse(err, "env: give a variable name with no =VALUE; it gets the placeholder");
    if (strlen(name) > WORD_MAX)
        return refuse(err, "env: a variable's name may have up to %d characters", WORD_MAX);
    if (!g_ptr_array_find_with_equal_func(into, name, g_str_equal, NULL))
        g_ptr_array_add(into, g_strdup(name));
    return env_check(name, "", err);
}

static bool list_variables(const PbAddGrantRequest *request, const PbGrant *base, GPtrArray *into,
                           GError **err)
{
    char *const *names = request->n_variables ? request->variables : base->variables;
    size_t count = request->n_variables ?: base->n_variables;
    g_autofree char *upper =
        g_strcanon(g_ascii_strup(request->name, -1), G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autofree char *own = g_strconcat("PADDOCK_GRANT_", upper, NULL);

    for (size_t i = 0; i < count; i++)
        if (!add_variable(into, names[i], err))
            return false;
    return (count || !*request->default_variable ||
            add_variable(into, request->default_variable, err)) &&
           add_variable(into, own, err);
}

static PbGrant *lay_over(const PbAddGrantRequest *request, PbGrant grant, GError **err)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(pb_free);
    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *placeholder = g_strconcat("paddock-grant-", request->name, NULL);

    if (!list_targets(request, &grant, targets, err) ||
        !list_rules(request->n_rules ? request->rules : grant.rules,
                    request->n_rules ?: grant.n_rules, rules, err) ||
        !list_variables(request, &grant, variables, err))
        return NULL;
    grant.name = request->name;
    grant.placeholder = placeholder;
    LIST_LEND(&grant, targets, targets);
    LIST_LEND(&grant, rules, rules);
    LIST_LEND(&grant, variables, variables);
    return pb_copy(&grant);
}

PbGrant *grant_draft(const PbAddGrantRequest *request, const PbGrant *old, int64_t wall_us,
                     GError **err)
{
    const char *implied = old || request->n_domains ? "" : request->name;
    g_autoptr(PbGrantProvider) provider =
        provider_find(*request->provider ? request->provider : implied);
    PbGrant base = old ? *old : (PbGrant)PB_INIT(Grant);
    PbTimestamp now = timestamp_of(wall_us);

    if (!check_request(request, err))
        return NULL;
    if (*request->provider && !provider) {
        refuse(err, "there is no provider \"%.64s\"; see `paddock grant providers`",
               request->provider);
        return NULL;
    }
    /* Naming its provider again must not send a new value to the domains that it was moved from. */
    if (provider && !g_str_equal(provider->name, base.provider)) {
        base.provider = provider->name;
        base.targets = provider->targets;
        base.n_targets = provider->n_targets;
        base.variables = provider->variables;
        base.n_variables = provider->n_variables;
    }
    base.created_at = base.created_at ?: &now;
    base.updated_at = &now;
    return lay_over(request, base, err);
}
