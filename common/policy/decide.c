/* The operators mean what Python's do, and what would raise there is an error, which denies. */
#include "common/policy/decide.h"

#include <jansson.h>
#include <string.h>

#include "common/loop/fiber.h"

#define ON_LOOP_US 1000
#define OFF_LOOP_US 1000000
#define CONTEXT_BYTES_MAX ((size_t)64 << 10)
#define MESSAGE_SHOWN_MAX 1000

void facts_set(struct facts *self, enum field field, const char *text)
{
    if (text && *text)
        self->fields[field] = (yml){ YML_TEXT, .text = text };
}

void facts_set_sandbox(struct facts *self, const PbSettings *settings, const char *name,
                       const char *id)
{
    facts_set(self, FIELD_TEMPLATE, settings->template_);
    facts_set(self, FIELD_AGENT_ID, *name ? name : id);
    /* One agent may have many sandboxes. A label could be changed afterwards, and this cannot. */
    for (size_t i = 0; i < settings->n_env; i++)
        if (g_str_equal(settings->env[i]->key, "PADDOCK_AGENT_ID"))
            facts_set(self, FIELD_AGENT_ID, settings->env[i]->value);
}

static yml flag(bool value)
{
    return (yml){ YML_BOOL, .text = value ? "True" : "False", .number = value };
}

void facts_set_code(struct facts *self, const char *code, const char *language, bool terminal,
                    bool detach)
{
    facts_set(self, FIELD_ACTION, "execute");
    facts_set(self, FIELD_CODE, code);
    facts_set(self, FIELD_LANGUAGE, *language ? language : "shell");
    self->fields[FIELD_TERMINAL] = flag(terminal);
    self->fields[FIELD_DETACH] = flag(detach);
}

void facts_set_tool(struct facts *self, const char *name, const char *arguments)
{
    facts_set(self, FIELD_ACTION, "tool_call");
    facts_set(self, FIELD_TOOL_NAME, name);
    self->fields[FIELD_TOOL_ARGS] = (yml){ YML_TEXT, .text = arguments };
}

bool context_read(const char *json, yml **context, GError **err)
{
    if (!*json)
        return true;
    json_auto_t *object =
        strlen(json) <= CONTEXT_BYTES_MAX ? json_loads(json, JSON_REJECT_DUPLICATES, NULL) : NULL;
    /* Written plainly, JSON is YAML. */
    g_autofree char *plain = json_is_object(object) ? json_dumps(object, 0) : NULL;

    return (plain && (*context = yml_read(plain, strlen(plain), NULL))) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "the policy's context: give a JSON object of up to %zu KiB",
                CONTEXT_BYTES_MAX >> 10);
}

static bool is_numeric(const yml *value)
{
    return value->kind == YML_NUMBER || value->kind == YML_BOOL;
}

static bool are_equal(const yml *one, const yml *other)
{
    if (is_numeric(one) && is_numeric(other))
        return one->number == other->number;
    if (one->kind != other->kind || one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++) {
        const yml *item = one->items[i];
        const yml *its = one->kind == YML_MAP ? yml_get(other, item->key) : other->items[i];

        if (!are_equal(item, its ?: &(yml){ YML_NULL }))
            return false;
    }
    return one->kind != YML_TEXT || g_strcmp0(one->text, other->text) == 0;
}

static enum outcome holds(const yml *whole, const yml *part, struct budget *budget)
{
    if (whole->kind == YML_TEXT && part->kind == YML_TEXT)
        return whole->text && part->text && strstr(whole->text, part->text);
    if (whole->kind != YML_LIST && whole->kind != YML_MAP)
        return OUTCOME_ERROR;
    for (size_t i = 0; i < whole->count; i++) {
        const yml *item = whole->items[i];

        if (!budget_step(budget, 0))
            return OUTCOME_ERROR;
        if (are_equal(whole->kind == YML_MAP ? &(yml){ YML_TEXT, .text = item->key } : item, part))
            return OUTCOME_YES;
    }
    return OUTCOME_NO;
}

static enum outcome is_in_order(const yml *fact, enum comparison comparison, const yml *value)
{
    int order;

    if (is_numeric(fact) && is_numeric(value))
        order = (fact->number > value->number) - (fact->number < value->number);
    else if (fact->kind == YML_TEXT && value->kind == YML_TEXT)
        order = g_strcmp0(fact->text, value->text);
    else
        return OUTCOME_ERROR;
    if (order == 0)
        return comparison == COMPARE_GTE || comparison == COMPARE_LTE;
    return (order > 0) == (comparison == COMPARE_GT || comparison == COMPARE_GTE);
}

static enum outcome test(const struct rule *rule, const yml *fact, struct budget *budget)
{
    size_t size = fact->text ? strlen(fact->text) : 0;
    enum outcome found;

    if (!budget_step(budget, size))
        return OUTCOME_ERROR;
    switch (rule->comparison) {
    case COMPARE_EQ:
        return are_equal(fact, rule->value);
    case COMPARE_NE:
        return !are_equal(fact, rule->value);
    case COMPARE_IN:
        return holds(rule->value, fact, budget);
    case COMPARE_NOT_IN:
        found = holds(rule->value, fact, budget);
        return found == OUTCOME_ERROR ? found : found == OUTCOME_NO;
    case COMPARE_CONTAINS:
        return holds(fact, rule->value, budget);
    case COMPARE_MATCHES:
        return fact->text ? pattern_match(rule->pattern, fact->text, size, budget) : OUTCOME_ERROR;
    default:
        return is_in_order(fact, rule->comparison, rule->value);
    }
}

static const char *tool_obstacle(const charter *self, const struct facts *facts)
{
    const char *tool = facts->fields[FIELD_TOOL_NAME].text;

    if (tool && !charter_lists_tool(self, tool))
        return "the tool is not in its tool_allowlist";
    if (tool && self->max_tool_calls >= 0 &&
        (double)facts->earlier_tool_calls >= self->max_tool_calls)
        return "its max_tool_calls are used up";
    return NULL;
}

struct verdict charter_decide(const charter *self, const struct facts *facts, struct budget *budget)
{
    const char *obstacle = tool_obstacle(self, facts);

    if (obstacle)
        return (struct verdict){ RULING_DENY, .reason = obstacle };
    for (size_t i = 0; i < self->rule_count; i++) {
        const struct rule *rule = &self->rules[i];
        const yml *fact = rule->field == FIELD_OTHER ? yml_get(facts->context, rule->field_name)
                                                     : &facts->fields[rule->field];
        enum outcome outcome =
            fact && fact->kind != YML_NULL ? test(rule, fact, budget) : OUTCOME_NO;

        if (outcome == OUTCOME_YES)
            return (struct verdict){ rule->action, .rule = rule->name, .reason = rule->message };
        if (outcome == OUTCOME_ERROR)
            return (struct verdict){
                RULING_DENY, .rule = rule->name,
                .reason =
                    budget->spent || (rule->pattern && fact->text)
                        ? "it could not be evaluated within the limits of time and memory"
                        : "it could not be evaluated, as its field and its value are of types "
                          "that its operator cannot compare"
            };
    }
    return (struct verdict){ self->otherwise, .reason = "no rule matched, so its default applies" };
}

struct hearing {
    const charters *all;
    const struct facts *facts;
    struct budget budget;
    struct verdict verdict;
};

static bool hear(void *arg, GError **unused)
{
    struct hearing *self = arg;

    self->verdict = (struct verdict){ RULING_ALLOW, .reason = "there is no policy" };
    for (int i = 0; i < CHARTER_COUNT && self->verdict.action < RULING_DENY; i++) {
        if (!self->all->of[i])
            continue;
        struct verdict its = charter_decide(self->all->of[i], self->facts, &self->budget);

        its.by = i;
        if (its.action >= self->verdict.action)
            self->verdict = its;
    }
    return true;
}

struct verdict charters_decide(const charters *all, const struct facts *facts)
{
    /* One at a time, so that slow rules never hold the threads that other work needs. */
    static struct fiber_lock turn;
    struct hearing hearing = { all, facts, { ON_LOOP_US } };

    hear(&hearing, NULL);
    if (hearing.budget.spent && fiber_lock(&turn, NULL)) {
        hearing.budget = (struct budget){ OFF_LOOP_US };
        fiber_offload(hear, &hearing, NULL);
        fiber_unlock(&turn);
    }
    return hearing.verdict;
}

bool verdict_check(const charters *all, const struct verdict *verdict, GError **err)
{
    if (verdict->action < RULING_DENY)
        return true;
    if (!verdict->rule)
        return charter_deny(all, verdict->by, err, "%s", verdict->reason);
    g_autofree char *whole = g_strdup_printf("rule \"%s\"%s%s", verdict->rule,
                                             *verdict->reason ? ": " : "", verdict->reason);
    /* An error travels in a header. */
    g_autofree char *shown =
        g_utf8_make_valid(whole, MIN((ssize_t)strlen(whole), MESSAGE_SHOWN_MAX));

    return charter_deny(all, verdict->by, err, "%s", g_strchomp(shown));
}

double charters_cap_timeout(const charters *all, double seconds)
{
    for (int i = 0; i < CHARTER_COUNT; i++) {
        double cap = all->of[i] ? all->of[i]->timeout_seconds : 0;

        if (cap > 0 && (seconds == 0 || seconds > cap))
            seconds = cap;
    }
    return seconds;
}
