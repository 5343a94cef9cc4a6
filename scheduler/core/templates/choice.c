#include "scheduler/core/templates/choice.h"

#include "common/base/marks.h"
#include "common/templates/hint.h"
#include "common/templates/names.h"
#include "common/templates/reference.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/snapshots/origin.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/templates/registries.h"

/* What an Acquire and a CreateSandbox both say. */
struct wishes {
    PbTemplateHint hint; /* has no weight unless the template is `auto` */
    bool fail_if_unbuilt;
};

static bool is_auto(const call *from, const PbSettings *asked)
{
    if (asked && *asked->snapshot)
        return false;
    if (asked && *asked->template_)
        return g_str_equal(asked->template_, AUTO_TEMPLATE);
    return !*from->tenant->record->default_settings->template_;
}

static struct wishes wishes_of(const call *from)
{
    struct hint hint = { 0 };

    if (from->method->id == METHOD_ACQUIRE) {
        const PbAcquireRequest *acquire = from->request;
        bool hinted = acquire->hint && is_auto(from, acquire->settings);

        return (struct wishes){ hinted ? *acquire->hint : hint_message(&hint),
                                acquire->fail_if_unbuilt };
    }
    const PbCreateSandboxRequest *create = from->request;

    if (is_auto(from, create->settings))
        hint_from_files(&hint, create->manifests, create->n_manifests);
    return (struct wishes){ hint_message(&hint), create->fail_if_unbuilt };
}

const char *template_vital(const call *from)
{
    PbTemplateHint hint = wishes_of(from).hint;

    return hint.weight == PB_HINT_WEIGHT_VITAL ? hint.template_ : NULL;
}

bool template_resolve(const core *c, const call *from, const char *name, struct resolution *found,
                      GError **err)
{
    const char *tenant = from->tenant->name;

    *found = (struct resolution){ 0 };
    if (template_is_built_in(name) && ((found->document = template_imported(c, tenant, name)) ||
                                       (found->making = making_of(c, tenant, name))))
        return true;
    return (found->document = template_find(c, tenant, name)) ||
           (!is_reference(name) && (found->on_nodes = template_on_nodes(c, name))) ||
           (found->making = making_of(c, tenant, name) ?: making_of(c, EVERYONE, name)) ||
           (found->unbuilt = is_reference(name) || template_is_built_in(name)) ||
           (found->document = template_imported(c, tenant, name)) ||
           fail_no_such_template(name, err);
}

struct making *template_begin(core *c, const call *from, const char *name, GError **err)
{
    if (template_is_built_in(name))
        return making_begin(c, from, &(struct making_plan){ EVERYONE, name, name }, err);
    g_autoptr(reference) image = reference_parse(name, err);

    if (!image || !registry_check(c, image->registry, err))
        return NULL;
    return making_begin(
        c, from, &(struct making_plan){ from->tenant->name, name, .image = image->full }, err);
}

/* A hint is of a built-in template, and says nothing for an import that has taken its name. */
static bool is_heeded(const core *c, const char *tenant, const PbTemplateHint *hint)
{
    return hint->weight && !template_imported(c, tenant, hint->template_) &&
           (hint->weight >= PB_HINT_WEIGHT_FIRM || template_find(c, EVERYONE, hint->template_));
}

bool template_choose(core *c, call *from, struct blueprint *plan, GError **err)
{
    static const PbTemplateInfo unknown = PB_INIT(TemplateInfo);
    struct wishes wishes = wishes_of(from);
    struct resolution found;

    if (is_heeded(c, from->tenant->name, &wishes.hint)) {
        g_free(plan->settings->template_);
        plan->settings->template_ = g_strdup(wishes.hint.template_);
    }
    if (!origin_choose(c, from, plan, err))
        return false;
    const char *name = plan->settings->template_;

    if (plan->origin.state) {
        plan->template = template_stored(c, plan->digest) ?: template_on_nodes(c, name) ?: &unknown;
        return true;
    }
    if (!template_resolve(c, from, name, &found, err))
        return false;
    if (found.document) {
        plan->digest = found.document->template_->digest;
        plan->template = template_stored(c, plan->digest) ?: &unknown;
        return true;
    }
    /* Every node has `base`, so there is none yet, and placement will say so. */
    if (found.on_nodes || g_str_equal(name, DEFAULT_TEMPLATE)) {
        plan->template = found.on_nodes ?: &unknown;
        return true;
    }
    if (wishes.fail_if_unbuilt)
        return fail(err, CODE_FAILED_PRECONDITION,
                    UNBUILT "%s is not ready; call BuildTemplate, and then try again", name);
    struct making *making = found.making ?: template_begin(c, from, name, err);

    return making && making_await(&making->creators, from);
}
