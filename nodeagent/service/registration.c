#include "nodeagent/service/registration.h"

#include "nodeagent/cluster/link.h"
#include "nodeagent/egress/machines.h"
#include "nodeagent/guests/machine.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/sandbox.h"
#include "nodeagent/storage/records.h"

static const char *address;
static GPtrArray *labels;

static GPtrArray *list_templates(void)
{
    g_autoptr(GHashTable) names = catalog_names();
    GPtrArray *all = g_ptr_array_new_with_free_func(pb_free);
    PbTemplateInfo info = PB_INIT(TemplateInfo);
    GHashTableIter each;

    g_hash_table_iter_init(&each, names);
    while (g_hash_table_iter_next(&each, (void **)&info.name, (void **)&info.digest)) {
        const struct template *template = catalog_peek(info.digest, NULL);

        if (!template)
            continue;
        info.size = template->size;
        info.npm_hosts = template->npm_hosts;
        info.n_npm_hosts = g_strv_length(template->npm_hosts);
        info.apt_hosts = template->apt_hosts;
        info.n_apt_hosts = g_strv_length(template->apt_hosts);
        g_ptr_array_add(all, pb_copy(&info));
    }
    return all;
}

static GPtrArray *list_held(void)
{
    g_autoptr(GList) sandboxes = sandboxes_list();
    GPtrArray *all = g_ptr_array_new_with_free_func(pb_free);

    for (const GList *link = sandboxes; link; link = link->next) {
        const sandbox *one = link->data;

        g_ptr_array_add(all, held_new(one->placement, one->state, false));
    }
    return all;
}

bool registration_send(GError **err)
{
    g_autoptr(GPtrArray) templates = list_templates();
    g_autoptr(GPtrArray) held = list_held();
    g_auto(GStrv) fenced = disks_set_aside();
    g_auto(GStrv) own_addresses = machine_own_addresses();
    PbCapacity capacity = capacity_total();
    PbRegisterRequest request = PB_INIT(RegisterRequest);

    request.store_id = (char *)records_store_id();
    request.address = (char *)address;
    request.capacity = &capacity;
    request.templates = (PbTemplateInfo **)templates->pdata;
    request.n_templates = templates->len;
    request.held = (PbHeld **)held->pdata;
    request.n_held = held->len;
    request.labels = (PbRegisterRequestLabelsEntry **)labels->pdata;
    request.n_labels = labels->len;
    request.accelerator = accelerator_name(sandboxes_accelerator()->kvm);
    request.machine = (PbMachineKind *)machine_kind(sandboxes_accelerator()->kvm);
    request.version = PADDOCK_VERSION;
    request.fenced_disks = fenced;
    request.n_fenced_disks = g_strv_length(fenced);
    request.own_addresses = own_addresses;
    request.n_own_addresses = g_strv_length(own_addresses);
    g_autoptr(PbNothing) reply = scheduler_ask(METHOD_REGISTER_NODE, &request, err);
    if (!reply)
        return false;
    pools_announce();
    return true;
}

bool registration_set_labels(const char *const *pairs, GError **err)
{
    labels = g_ptr_array_new();
    for (; pairs && *pairs; pairs++) {
        g_auto(GStrv) parts = g_strsplit(*pairs, "=", 2);
        PbRegisterRequestLabelsEntry label = PB_INIT(RegisterRequestLabelsEntry);

        if (!parts[1] || !*parts[0])
            return fail(err, CODE_INVALID_ARGUMENT, "labels: \"%s\" is not KEY=VALUE", *pairs);
        label.key = parts[0];
        label.value = parts[1];
        g_ptr_array_add(labels, pb_copy(&label));
    }
    return true;
}

void registration_set_address(const char *host_and_port)
{
    address = host_and_port;
}
