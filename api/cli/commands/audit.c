/* The audit group. */
#include <inttypes.h>

#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"

#define USUAL_LIMIT 100
#define EXIT_FAULTS 1

static struct {
    char *sandbox, *name, *tenant, *since, *until, *limit, *page_token;
    char **types;
    gboolean all;
} given;

static const GOptionEntry show_options[] = {
    OPTION_TEXT("sandbox", &given.sandbox, "SANDBOX", "Only those of this id or name"),
    OPTION_TEXT("name", &given.name, "SANDBOX", "The same"),
    OPTION_LIST("type", &given.types,
                "command|file|lifecycle|operator|egress|credential|policy|tool",
                "Only this type; may be repeated"),
    OPTION_TEXT("since", &given.since, "WHEN", "From this UTC time, or 2h ago"),
    OPTION_TEXT("until", &given.until, "WHEN", "Up to this one"),
    OPTION_TEXT("tenant", &given.tenant, "TENANT", "For operators: only this tenant"),
    OPTION_TEXT("limit", &given.limit, "N", "Only the newest N (100)"),
    OPTION_FLAG("all", &given.all, "No limit"),
    OPTION_TEXT("page-token", &given.page_token, "TOKEN", "Go on to older ones"),
    { 0 },
};

static bool read_types(PbListAuditRequest *request, GError **err)
{
    const ProtobufCEnumDescriptor *all = PB_TYPE(AuditType);
    uint64_t wanted = 0;

    for (char **option = given.types; option && *option; option++) {
        unsigned type = 0;

        if (!parse_word("--type", *option, all, &type, err))
            return false;
        if (!(wanted & (UINT64_C(1) << type)))
            request->types[request->n_types++] = type;
        wanted |= UINT64_C(1) << type;
    }
    return true;
}

static bool read_filters(const struct invocation *call, PbListAuditRequest *request, GError **err)
{
    if (!!given.sandbox + !!given.name + !!call->operand > 1)
        return fail(err, CODE_INVALID_ARGUMENT, "name the sandbox once");
    if (!parse_text("--sandbox", given.sandbox ?: given.name ?: (char *)call->operand,
                    &request->sandbox, err) ||
        !parse_text("--tenant", given.tenant, &request->tenant, err) ||
        !parse_text("--page-token", given.page_token, &request->page_token, err) ||
        !parse_time("--since", given.since, &request->since->seconds, err) ||
        !parse_time("--until", given.until, &request->until->seconds, err))
        return false;
    request->since = given.since ? request->since : NULL;
    request->until = given.until ? request->until : NULL;
    return read_types(request, err);
}

/* Adds them newest first. The request's token is then the next one, for g_free. */
static bool fetch(PbListAuditRequest *request, uint64_t limit, GPtrArray *entries, GError **err)
{
    g_autoptr(client) api = client_find(err);
    bool damaged = false;

    request->page_token = g_strdup(request->page_token);
    do {
        request->page_size = MIN(limit - entries->len, UINT32_MAX);
        g_autoptr(PbListAuditResponse) page =
            api ? client_call_paced(api, METHOD_LIST_AUDIT, request, err) : NULL;

        if (!page)
            return false;
        for (size_t i = 0; i < page->n_entries; i++)
            g_ptr_array_add(entries, page->entries[i]);
        page->n_entries = 0;
        damaged |= page->damaged;
        g_free(request->page_token);
        request->page_token = g_strdup(page->next_page_token);
    } while (*request->page_token && entries->len < limit);
    if (damaged)
        say("some entries failed their check and are left out; an operator should run "
            "`paddock audit verify`");
    return true;
}

/* The target is whatever a guest or a caller chose, so it comes last, where it can pass for no
 * other column. */
static void add_entry(table *rows, const void *message)
{
    const PbAuditEntry *entry = message;
    g_autofree char *time = describe_time(entry->time, "-");
    g_autofree char *target = entry->count
                                  ? g_strdup_printf("%" PRIu64 " %s", entry->count, entry->target)
                                  : g_strdup(entry->target);
    g_autofree char *subject =
        *entry->detail ? g_strdup_printf("%s%s[%s]", target, *target ? "  " : "", entry->detail)
                       : g_strdup(target);
    g_autofree char *sandbox = g_strdelimit(
        g_strdup(*entry->sandbox_name ? entry->sandbox_name : entry->sandbox_id), " ", '?');

    table_add(rows, time, describe_word(PB_TYPE(AuditType), entry->type), or_dash(entry->tenant),
              or_dash(sandbox), or_dash(entry->actor), or_dash(entry->action),
              or_dash(entry->outcome), or_dash(subject), NULL);
}

static bool show(struct invocation *call, GError **err)
{
    static const struct view view = { "TIME TYPE TENANT SANDBOX KEY ACTION OUTCOME WHAT",
                                      add_entry };
    PbListAuditRequest request = PB_INIT(ListAuditRequest);
    PbTimestamp since = PB_INIT(Timestamp), until = PB_INIT(Timestamp);
    g_autofree PbAuditType *types = g_new(PbAuditType, PB_TYPE(AuditType)->n_values);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(pb_free);
    uint64_t limit = given.all ? UINT64_MAX : USUAL_LIMIT;

    request.since = &since;
    request.until = &until;
    request.types = types;
    if (given.all && given.limit)
        return fail(err, CODE_INVALID_ARGUMENT, "give either --all or --limit");
    if (!read_filters(call, &request, err) ||
        !parse_count("--limit", given.limit, 1, UINT32_MAX, &limit, err))
        return false;
    bool fetched = fetch(&request, limit, entries, err);
    g_autofree char *next = request.page_token;
    if (!fetched)
        return false;
    g_autofree void **in_order = g_new(void *, entries->len);
    for (unsigned i = 0; i < entries->len; i++)
        in_order[i] = entries->pdata[entries->len - 1 - i];
    if (*next)
        say("there may be older entries; add --all, or --page-token %s", next);
    print_many(call->json, &view, in_order, entries->len);
    return true;
}

static const struct command show_command = {
    .name = "show",
    .summary = "Print the newest entries, in the order of their times",
    .usage = "[SANDBOX] [OPTIONS]",
    .example = "paddock audit show --sandbox web --type egress --since 2h",
    .options = { show_options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = show,
};

/* Takes the part. A chain that went on from the page before is added to its report. */
static void add_part(GPtrArray *chains, PbAuditChain *part)
{
    PbAuditChain *last = chains->len ? chains->pdata[chains->len - 1] : NULL;

    if (!last || !g_str_equal(last->name, part->name)) {
        g_ptr_array_add(chains, part);
        return;
    }
    last->entries += part->entries;
    last->unanchored += part->unanchored;
    last->expired += part->expired;
    last->faults = g_renew(char *, last->faults, last->n_faults + part->n_faults);
    for (size_t i = 0; i < part->n_faults; i++)
        last->faults[last->n_faults++] = g_strdup(part->faults[i]);
    pb_free(part);
}

static GPtrArray *check_chains(GError **err)
{
    g_autoptr(client) api = client_find(err);
    g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func(pb_free);
    PbVerifyAuditRequest request = PB_INIT(VerifyAuditRequest);
    g_autofree char *token = g_strdup("");

    do {
        request.page_token = token;
        g_autoptr(PbVerifyAuditResponse) page =
            api ? client_call_paced(api, METHOD_VERIFY_AUDIT, &request, err) : NULL;

        if (!page)
            return NULL;
        for (size_t i = 0; i < page->n_chains; i++)
            add_part(chains, page->chains[i]);
        page->n_chains = 0;
        g_free(token);
        token = g_strdup(page->next_page_token);
    } while (*token);
    return g_steal_pointer(&chains);
}

static void add_chain(table *rows, const void *message)
{
    const PbAuditChain *chain = message;

    table_add(rows, chain->name, cell("%" PRIu64, chain->entries),
              cell("%" PRIu64, chain->unanchored), cell("%" PRIu64, chain->expired),
              chain->n_faults ? chain->faults[0] : "ok", NULL);
    for (size_t i = 1; i < chain->n_faults; i++)
        table_add(rows, chain->name, "", "", "", chain->faults[i], NULL);
}

static bool verify(struct invocation *call, GError **err)
{
    static const struct view view = { "CHAIN ENTRIES UNANCHORED EXPIRED RESULT", add_chain };
    g_autoptr(GPtrArray) chains = check_chains(err);
    unsigned broken = 0;

    if (!chains)
        return false;
    for (unsigned i = 0; i < chains->len; i++)
        broken += ((const PbAuditChain *)chains->pdata[i])->n_faults > 0;
    print_many(call->json, &view, chains->pdata, chains->len);
    if (broken)
        say("the audit log is not as it was written: %u of %u chains have faults", broken,
            chains->len);
    call->status = broken ? EXIT_FAULTS : 0;
    return true;
}

static const struct command verify_command = {
    .name = "verify",
    .summary = "Check that no entry was edited, removed or moved; exit with 1 if one was",
    .usage = "[OPTIONS]",
    .example = "paddock audit verify",
    .run = verify,
};

static bool retention(struct invocation *call, GError **err)
{
    PbAuditSettings change = PB_INIT(AuditSettings);
    bool forever = call->operand && g_ascii_strcasecmp(call->operand, "forever") == 0;

    if (!forever && !parse_duration("the retention", call->operand, &change.retention_seconds, err))
        return false;
    if (call->operand && !forever && !change.retention_seconds)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the retention must be an hour or more, such as 30d, or `forever`");
    change.retention_case = PB_AUDIT_SETTINGS_RETENTION_SECONDS;
    g_autoptr(PbAuditSettings) now =
        call->operand
            ? client_call_once(METHOD_UPDATE_AUDIT_SETTINGS, &change, err)
            : client_call_once(METHOD_GET_AUDIT_SETTINGS,
                               &(PbGetAuditSettingsRequest)PB_INIT(GetAuditSettingsRequest), err);
    if (now)
        print_reply(call->json, now, "%s",
                    now->retention_seconds ? describe_duration(now->retention_seconds) : "forever");
    return now != NULL;
}

static const struct command retention_command = {
    .name = "retention",
    .summary = "Show or set how long entries are kept; older ones are deleted for good",
    .usage = "[TIME | forever] [OPTIONS]",
    .example = "paddock audit retention 365d",
    .takes_operand = true,
    .run = retention,
};

const struct command audit_command = {
    .name = "audit",
    .summary = "Read and check the log of commands, changes, connections and credential uses",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock audit show --type command",
    .commands = COMMANDS(&show_command, &verify_command, &retention_command),
};
