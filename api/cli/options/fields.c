#include "api/cli/options/fields.h"

#include "api/cli/base/print.h"
#include "api/cli/base/values.h"
#include "common/base/validate.h"

bool field_check(const yml *node, check_fn check, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (!*node->text)
        return yml_fail(node, err, "it is empty; give a value, or leave it out");
    return !check || check(node->text, &error) ||
           yml_fail(node, err, "%s", error->message + (*error->message == ':' ? 2 : 0));
}

bool field_text(const yml *map, const char *key, check_fn check, char **out, GError **err)
{
    const yml *node = yml_get(map, key);

    return !node || (yml_text(node, (const char **)out, err) && field_check(node, check, err));
}

bool field_list(const yml *map, const char *key, check_fn check, char ***out, GError **err)
{
    const yml *node = yml_get(map, key);

    if (!yml_texts(node, out, err))
        return false;
    for (size_t i = 0; node && i < node->count; i++)
        if (!field_check(node->items[i], check, err))
            return false;
    return true;
}

static bool check_cpus(const char *text, GError **err)
{
    return parse_positive("", text, &(double){ 0 }, err);
}

static bool check_size(const char *text, GError **err)
{
    return parse_size("", text, &(uint32_t){ 0 }, err);
}

/* Each has its value, so none can take one from the user's environment. */
static bool read_env(const yml *node, char ***out, GError **err)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!yml_expect(node, YML_MAP, err))
        return false;
    for (size_t i = 0; node && i < node->count; i++) {
        g_autoptr(GError) error = NULL;
        const char *value = "";

        if (!yml_text(node->items[i], &value, err))
            return false;
        if (!env_check(node->items[i]->key, value, &error))
            return yml_fail(node->items[i], err, "%s", error->message);
        g_strv_builder_add(words, cell("%s=%s", node->items[i]->key, value));
    }
    *out = g_strv_builder_end(words);
    return true;
}

bool field_machine(const yml *map, struct recipe_words *out, GError **err)
{
    return field_text(map, "template", NULL, &out->template, err) &&
           field_text(map, "cpus", check_cpus, &out->cpus, err) &&
           field_text(map, "memory", check_size, &out->memory, err) &&
           field_text(map, "disk", check_size, &out->disk, err) &&
           read_env(yml_get(map, "env"), &out->env, err);
}
