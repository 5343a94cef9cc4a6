/* From YAML to a charter. A key that is not known is refused: a typo must not drop a rule. */
#include <string.h>

#include "common/base/validate.h"
#include "common/network/bundle.h"
#include "common/network/entry.h"
#include "common/policy/charter.h"

#define RULES_MAX 1000
#define HOSTS_MAX 1000
#define PATTERN_BYTES_MAX ((size_t)1 << 20)

const char *const ruling_names[] = { "allow", "audit", "deny", "block", NULL };

const char *const field_names[] = { "action",    "agent_id",  "template", "code",
                                    "language",  "terminal",  "detach",   "package",
                                    "tool_name", "tool_args", NULL };

static const char *const comparison_names[] = { "eq", "ne",     "gt",       "lt",      "gte", "lte",
                                                "in", "not_in", "contains", "matches", NULL };

/* Leaves *index alone for an absent node. */
static bool read_choice(const yml *node, const char *const *names, unsigned *index, GError **err)
{
    const char *word = NULL;

    if (!yml_text(node, &word, err))
        return false;
    for (unsigned i = 0; word && names[i]; i++)
        if (g_ascii_strcasecmp(word, names[i]) == 0) {
            *index = i;
            return true;
        }
    g_autofree char *all = word ? g_strjoinv(", ", (char **)names) : NULL;

    return !word || yml_fail(node, err, "\"%.60s\" is not one of %s", word, all);
}

static bool require(const yml *map, const char *what, const char *key, GError **err)
{
    return yml_get(map, key) || yml_fail(map, err, "%s needs `%s`", what, key);
}

static bool check_value(struct rule *rule, GError **err)
{
    const yml *value = rule->value;
    const char *name = comparison_names[rule->comparison];

    switch (rule->comparison) {
    case COMPARE_EQ:
    case COMPARE_NE:
    case COMPARE_CONTAINS:
        return true;
    case COMPARE_IN:
    case COMPARE_NOT_IN:
        return value->kind >= YML_TEXT || yml_fail(value, err, "%s needs a list or text", name);
    case COMPARE_MATCHES:
        if (!value->text)
            return yml_fail(value, err, "matches needs one regular expression, in quotes");
        return (rule->pattern = pattern_new(value->text, false, value, err));
    default:
        return value->text || yml_fail(value, err, "%s needs a number or text", name);
    }
}

static bool read_condition(charter *self, const yml *node, struct rule *rule, GError **err)
{
    if (!yml_check_keys(node, "field, operator, value", err) ||
        !require(node, "it", "field", err) || !require(node, "it", "operator", err) ||
        !require(node, "it", "value", err) ||
        !yml_text(yml_get(node, "field"), &rule->field_name, err) ||
        !read_choice(yml_get(node, "operator"), comparison_names, &rule->comparison, err))
        return false;
    while (rule->field < FIELD_OTHER && !g_str_equal(rule->field_name, field_names[rule->field]))
        rule->field++;
    if (rule->field == FIELD_OTHER)
        g_ptr_array_add(self->notes,
                        g_strdup_printf("line %u: Paddock sets no field %s, so the rule matches "
                                        "only where a caller's context has it",
                                        node->line, rule->field_name));
    rule->value = yml_get(node, "value");
    return check_value(rule, err);
}

static bool read_rule(charter *self, const yml *node, struct rule *rule, GError **err)
{
    bool override;

    rule->message = "";
    return yml_check_keys(node, "name, condition, action, priority, message, override", err) &&
           require(node, "a rule", "name", err) && require(node, "a rule", "condition", err) &&
           require(node, "a rule", "action", err) &&
           yml_text(yml_get(node, "name"), &rule->name, err) &&
           yml_text(yml_get(node, "message"), &rule->message, err) &&
           yml_bool(yml_get(node, "override"), &override, err) &&
           yml_number(yml_get(node, "priority"), -1e15, 1e15, &rule->priority, err) &&
           read_choice(yml_get(node, "action"), ruling_names, &rule->action, err) &&
           read_condition(self, yml_get(node, "condition"), rule, err);
}

static int by_priority(const void *first, const void *second, void *unused)
{
    const struct rule *one = first, *other = second;

    return (one->priority < other->priority) - (one->priority > other->priority);
}

static bool read_rules(charter *self, const yml *list, GError **err)
{
    size_t pattern_bytes = 0;

    if (!list || !yml_expect(list, YML_LIST, err))
        return !list;
    if (list->count > RULES_MAX)
        return yml_fail(list, err, "there are over %d", RULES_MAX);
    g_autoptr(GArray) rules = g_array_new(false, true, sizeof(struct rule));
    bool ok = true;

    for (size_t i = 0; ok && i < list->count; i++) {
        struct rule *rule = &g_array_index(g_array_set_size(rules, i + 1), struct rule, i);

        ok = read_rule(self, list->items[i], rule, err);
        pattern_bytes += rule->pattern ? pattern_size(rule->pattern) : 0;
        if (ok && pattern_bytes > PATTERN_BYTES_MAX)
            ok = yml_fail(list->items[i], err, "the regular expressions are too large together");
    }
    /* It is stable, so ties keep the file's order. */
    g_array_sort_with_data(rules, by_priority, NULL);
    self->rules = g_array_steal(rules, &self->rule_count);
    return ok;
}

static void note_unused(charter *self, const yml *node, const char *why)
{
    if (node)
        g_ptr_array_add(self->notes, g_strdup_printf("line %u: %s has no effect, as %s", node->line,
                                                     node->key, why));
}

static bool read_defaults(charter *self, const yml *node, GError **err)
{
    static const char *const stances[] = { "deny", "allow", NULL };
    unsigned open = 0;

    note_unused(self, yml_get(node, "max_tokens"), "Paddock calls no model");
    note_unused(self, yml_get(node, "confidence_threshold"), "Paddock calls no model");
    bool ok = yml_check_keys(node,
                             "action, max_cpu, max_memory_mb, timeout_seconds, network_default, "
                             "max_tool_calls, max_tokens, confidence_threshold",
                             err) &&
              read_choice(yml_get(node, "action"), ruling_names, &self->otherwise, err) &&
              read_choice(yml_get(node, "network_default"), stances, &open, err) &&
              yml_number(yml_get(node, "max_cpu"), 0.001, 1e6, &self->max_cpu, err) &&
              yml_number(yml_get(node, "max_memory_mb"), 1, 1e9, &self->max_memory_mib, err) &&
              yml_number(yml_get(node, "timeout_seconds"), 0.001, TIMEOUT_MAX_SECONDS,
                         &self->timeout_seconds, err) &&
              yml_number(yml_get(node, "max_tool_calls"), 0, 1e9, &self->max_tool_calls, err);

    self->network_open = open;
    return ok;
}

static bool read_hosts(charter *self, const yml *list, GError **err)
{
    if (!yml_texts(list, &self->hosts, err))
        return false;
    if (list && list->count > HOSTS_MAX)
        return yml_fail(list, err, "there are over %d entries", HOSTS_MAX);
    self->hosts = self->hosts ?: g_new0(char *, 1);
    for (size_t i = 0; list && i < list->count; i++) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *word = g_ascii_strdown(g_strstrip(self->hosts[i]), -1);
        struct net_entry entry;

        if (!is_bundle(word) && !entry_parse(word, &entry, &cause))
            return yml_fail(list->items[i], err, "%s", cause->message);
        g_free(self->hosts[i]);
        self->hosts[i] = is_bundle(word) ? g_steal_pointer(&word) : entry_format(&entry);
    }
    return true;
}

static bool read_document(charter *self, const yml *root, GError **err)
{
    if (root->kind == YML_NULL)
        return yml_fail(root, err, "the policy is empty; give it at least a name");
    note_unused(self, yml_get(root, "scope"), "a policy binds its whole sandbox");
    return yml_check_keys(root,
                          "name, version, description, defaults, network_allowlist, "
                          "tool_allowlist, rules, inherit, scope",
                          err) &&
           yml_text(yml_get(root, "name"), &self->name, err) &&
           read_defaults(self, yml_get(root, "defaults"), err) &&
           read_hosts(self, yml_get(root, "network_allowlist"), err) &&
           yml_texts(yml_get(root, "tool_allowlist"), &self->tools, err) &&
           read_rules(self, yml_get(root, "rules"), err);
}

bool charter_check_binding(const charter *self, GError **err)
{
    bool denies_later = self->otherwise >= RULING_DENY;

    for (size_t i = self->rule_count; i--;) {
        const struct rule *rule = &self->rules[i];

        if (rule->action >= RULING_DENY)
            denies_later = true;
        else if (denies_later && (rule->field == FIELD_AGENT_ID || rule->field == FIELD_OTHER))
            return yml_fail(&(yml){ .line = rule->value->line }, err,
                            "any caller can set %.60s, so the rule \"%.60s\" would let all of them "
                            "past a denial; in a tenant's policy, let such a rule only deny",
                            rule->field_name, rule->name);
    }
    return true;
}

charter *charter_read(const char *text, GError **err)
{
    g_autoptr(charter) self = g_rc_box_new0(charter);

    self->name = "unnamed";
    self->max_tool_calls = -1;
    self->notes = g_ptr_array_new_with_free_func(g_free);
    if (strlen(text) > CHARTER_BYTES_MAX)
        fail(err, CODE_INVALID_ARGUMENT, "it is over %zu KiB", CHARTER_BYTES_MAX >> 10);
    else if ((self->source = yml_read(text, strlen(text), err)) &&
             read_document(self, self->source, err))
        return g_steal_pointer(&self);
    return NULL;
}
