/* tenant delete: says what would go, asks, and destroys it. */
#include "api/cli/client/client.h"
#include "api/cli/options/prompt.h"
#include "api/cli/views/describe.h"

static gboolean dry_run;

static const GOptionEntry options[] = {
    OPTION_FLAG("dry-run", &dry_run, "Only print what would be destroyed"),
    { 0 },
};

static void show_doomed(const char *name, const PbDeleteTenantResponse *doomed,
                        void (*line)(const char *format, ...))
{
    size_t count = MAX(doomed->holdings ? doomed->holdings->sandboxes : 0, doomed->n_sandboxes);

    line("Deleting tenant %s destroys %s, files included, and %zu key%s.", name,
         describe_sandbox_count(count), doomed->n_keys, doomed->n_keys == 1 ? "" : "s");
    if (doomed->stored_bytes)
        line("Its snapshots, paused sandboxes and volumes go too: %s in all.",
             describe_bytes(doomed->stored_bytes));
    if (doomed->n_sandboxes)
        view_show(&sandbox_list_view, doomed->sandboxes, doomed->n_sandboxes, line);
    if (count > doomed->n_sandboxes)
        line("and %zu more", count - doomed->n_sandboxes);
    if (doomed->n_keys)
        view_show(&key_list_view, doomed->keys, doomed->n_keys, line);
}

static bool delete_tenant(struct invocation *call, GError **err)
{
    PbDeleteTenantRequest request = PB_INIT(DeleteTenantRequest);

    if (!(request.tenant = command_operand(call, "tenant", err)))
        return false;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbDeleteTenantResponse) doomed =
        api ? client_call(api, METHOD_DELETE_TENANT, &request, err) : NULL;
    if (!doomed)
        return false;
    if (dry_run && call->json)
        print_message(doomed);
    else
        show_doomed(request.tenant, doomed, dry_run ? print_line : say_line);
    if (dry_run)
        return true;
    if (!prompt_confirm(cell("delete tenant %s at %s", request.tenant, client_endpoint(api)->url),
                        request.tenant, err))
        return false;
    request.confirm = true;
    g_autoptr(PbDeleteTenantResponse) done =
        client_call_paced(api, METHOD_DELETE_TENANT, &request, err);
    if (done)
        print_reply(call->json, done, "%s is deleted", request.tenant);
    return done != NULL;
}

const struct command tenant_delete_command = {
    .name = "delete",
    .summary = "List a tenant's sandboxes and keys, ask, and destroy them with it",
    .usage = "TENANT [OPTIONS]",
    .example = "paddock tenant delete acme",
    .options = { confirm_options, options },
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = delete_tenant,
};
