#include "common/base/config.h"

#include "common/base/text.h"
#include <math.h>
#include <string.h>

static char **split_words(const char *text)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) parts = g_strsplit_set(text, " \t,", -1);

    for (char **part = parts; *part; part++)
        if (**part)
            g_strv_builder_add(words, *part);
    return g_strv_builder_end(words);
}

/* Other formats have both. Here they would become part of a path, and so name another folder. */
static bool check_bare(const char *text, GError **err)
{
    if (strstr(text, " # ") || strstr(text, "\t#"))
        return fail(err, CODE_INVALID_ARGUMENT, "put the comment on a line of its own");
    if ((*text == '"' || *text == '\'') && text[strlen(text) - 1] == *text)
        return fail(err, CODE_INVALID_ARGUMENT, "write the value without quotes");
    return true;
}

static bool parse_value(const struct setting *setting, const char *text, GError **err)
{
    char *end;

    switch (setting->type) {
    case SETTING_TEXT:
        *(char **)setting->value = g_strdup(text);
        return true;
    case SETTING_LIST:
        *(char ***)setting->value = split_words(text);
        return true;
    case SETTING_COUNT:
        return g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, setting->value, NULL) ||
               fail(err, CODE_INVALID_ARGUMENT, "\"%s\" is not a whole number", text);
    case SETTING_NUMBER: {
        double number = g_ascii_strtod(text, &end);

        if (*end || !isfinite(number) || number <= 0)
            return fail(err, CODE_INVALID_ARGUMENT, "\"%s\" is not a number above 0, such as 1.5",
                        text);
        *(double *)setting->value = number;
        return true;
    }
    case SETTING_FLAG:
        *(bool *)setting->value = g_ascii_strcasecmp(text, "true") == 0;
        return *(bool *)setting->value || g_ascii_strcasecmp(text, "false") == 0 ||
               fail(err, CODE_INVALID_ARGUMENT, "\"%s\" is neither true nor false", text);
    }
    g_assert_not_reached();
}

static const struct setting *find_setting(const struct setting *settings, const char *key,
                                          GError **err)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (; settings->key; settings++) {
        if (g_ascii_strcasecmp(settings->key, key) == 0)
            return settings;
        g_string_append_printf(known, " %s", settings->key);
    }
    fail(err, CODE_INVALID_ARGUMENT, "unknown key \"%s\"; the keys are:%s", key, known->str);
    return NULL;
}

static bool read_group(GKeyFile *file, const char *group, const struct setting *settings,
                       GError **err)
{
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);

    if (!groups[0] || groups[1] || g_ascii_strcasecmp(groups[0], group) != 0)
        return fail(err, CODE_INVALID_ARGUMENT, "expected one group, called [%s]", group);
    g_auto(GStrv) keys = g_key_file_get_keys(file, groups[0], NULL, NULL);
    for (char **key = keys; *key; key++) {
        const struct setting *setting = find_setting(settings, *key, err);
        g_autofree char *text = g_key_file_get_string(file, groups[0], *key, NULL);

        if (!setting)
            return false;
        if (!g_hash_table_add(given, (void *)setting))
            return fail(err, CODE_INVALID_ARGUMENT, "the key \"%s\" is given twice", setting->key);
        if (!text)
            return fail(err, CODE_INVALID_ARGUMENT, "%s: the value is not UTF-8 text", *key);
        if (!check_bare(g_strchomp(text), err) || !parse_value(setting, text, err))
            return fail_within(err, "%s: ", *key);
    }
    for (; settings->key; settings++)
        if (settings->required && !g_hash_table_contains(given, settings))
            return fail(err, CODE_INVALID_ARGUMENT, "the key \"%s\" is missing", settings->key);
    return true;
}

bool config_load(GKeyFile *file, const char *path, GError **err)
{
    g_autofree char *text = NULL;
    size_t size;

    if (!g_file_get_contents(path, &text, &size, err))
        return false;
    size_t skip = g_str_has_prefix(text, BOM) ? strlen(BOM) : 0;
    return g_key_file_load_from_data(file, text + skip, size - skip, G_KEY_FILE_KEEP_COMMENTS,
                                     err) ||
           fail_within(err, "%s: ", path);
}

char *config_text(GKeyFile *file, const char *key)
{
    g_autofree char *group = g_key_file_get_start_group(file);
    g_auto(GStrv) keys = group ? g_key_file_get_keys(file, group, NULL, NULL) : NULL;

    for (char **each = keys; each && *each; each++) {
        char *text =
            g_ascii_strcasecmp(*each, key) ? NULL : g_key_file_get_string(file, group, *each, NULL);

        if (text)
            return g_strchomp(text);
    }
    return NULL;
}

bool config_read(const char *path, const char *group, const struct setting *settings, GError **err)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    return config_load(file, path, err) &&
           (read_group(file, group, settings, err) || fail_within(err, "%s: ", path));
}

char *config_annotate(const char *text, const char *reference)
{
    return g_strconcat(text, strchr(reference, '\n'), NULL);
}
