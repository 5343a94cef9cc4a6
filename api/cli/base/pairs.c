#include "api/cli/base/pairs.h"

#include "common/base/validate.h"

static const char *value_of(const char *word, bool is_env, GError **err)
{
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : is_env ? g_getenv(word) : NULL;

    if (is_env && (!*word || equals == word))
        fail(err, CODE_INVALID_ARGUMENT, "the name is empty; write NAME=VALUE");
    else if (value)
        return value;
    else if (is_env)
        fail(err, CODE_INVALID_ARGUMENT, "%s is not set here; write %s=VALUE", word, word);
    else
        fail(err, CODE_INVALID_ARGUMENT, "\"%s\" has no value; write KEY=VALUE", word);
    return NULL;
}

static pairs *read_words(const char *option, char **words, bool is_env, GError **err)
{
    g_autoptr(pairs) all = g_ptr_array_new_with_free_func(pb_free);

    for (; words && *words; words++) {
        g_autofree char *key = g_strndup(*words, strcspn(*words, "="));
        pair entry = PB_INIT(SettingsEnvEntry);

        entry.key = key;
        if (!(entry.value = (char *)value_of(*words, is_env, err))) {
            fail_within(err, "%s: ", option);
            return NULL;
        }
        g_ptr_array_add(all, pb_copy(&entry));
    }
    return g_steal_pointer(&all);
}

/* Of two values the last would win, and so a filter would select more than it says. */
static bool check_once(const char *what, pair *const *labels, size_t index, GError **err)
{
    for (size_t i = 0; i < index; i++)
        if (g_str_equal(labels[i]->key, labels[index]->key))
            return fail(err, CODE_INVALID_ARGUMENT, "%s: %s is given twice; a label has one value",
                        what, labels[i]->key);
    return true;
}

bool pairs_check_labels(const char *what, pair *const *labels, size_t count, GError **err)
{
    if (!label_count_check(what, count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!label_check(what, labels[i]->key, labels[i]->value, err) ||
            !check_once(what, labels, i, err))
            return false;
    return true;
}

pairs *pairs_of_labels(const char *option, char **words, GError **err)
{
    g_autoptr(pairs) all = read_words(option, words, false, err);

    return all && pairs_check_labels(option, (pair **)all->pdata, all->len, err)
               ? g_steal_pointer(&all)
               : NULL;
}

pairs *pairs_of_env(const char *option, char **words, GError **err)
{
    return read_words(option, words, true, err);
}
