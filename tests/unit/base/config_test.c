#include "tests/unit/support.h"

#include <unistd.h>

#include "common/base/config.h"

typedef struct {
    char *name;
    char **peers;
    uint64_t count;
    double ratio;
    bool on;
} values;

static void values_clear(values *read)
{
    g_free(read->name);
    g_strfreev(read->peers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(values, values_clear)

static bool read_text(const char *text, values *out, GError **err)
{
    const struct setting settings[] = {
        { "name", SETTING_TEXT, &out->name, true }, { "peers", SETTING_LIST, &out->peers },
        { "count", SETTING_COUNT, &out->count },    { "ratio", SETTING_NUMBER, &out->ratio },
        { "on", SETTING_FLAG, &out->on },           { 0 },
    };
    g_autofree char *path = NULL;

    close(g_file_open_tmp(NULL, &path, NULL));
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    bool ok = config_read(path, "demo", settings, err);
    unlink(path);
    return ok;
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const texts[] = {
        "[demo]\nname = a b\npeers = x y\ncount = 3\nratio = 1.5\non = true\n",
        "\xef\xbb\xbf[demo]\r\nname = a b\r\npeers = x y\r\ncount = 3\r\nratio = 1.5\r\non = true",
        "\n# note\n[demo]\n\n  name=a b  \npeers=x, y,\n\ncount=3 \nratio=1.5\non=TRUE\n\n",
        "[Demo]\nName = a b\nPEERS = x y\ncount = 3\nratio = 1.5\non = True\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        g_auto(values) read = { 0 };

        read_text(texts[i], &read, &error);
        assert_no_error(error);
        assert_string_equal(read.name, "a b");
        assert_true(
            g_strv_equal((const char *const *)read.peers, (const char *[]){ "x", "y", NULL }));
        assert_int_equal(read.count, 3);
        assert_true(read.ratio == 1.5 && read.on);
    }
}

static void a_mistake_is_named(void **state)
{
    static const char *const cases[][2] = {
        { "[demo]\ncount = 3\n", "\"name\" is missing" },
        { "[demo]\nname = a\nnmae = b\n", "unknown key \"nmae\"; the keys are: name peers" },
        { "[other]\nname = a\n", "one group, called [demo]" },
        { "", "one group, called [demo]" },
        { "[demo]\nname = a\nNAME = b\n", "\"name\" is given twice" },
        { "[demo]\nname = a\nname = b\n", "\"name\" is given twice" },
        { "[demo]\nname = /mnt/a  # shared\n", "name: put the comment on a line of its own" },
        { "[demo]\nname = \"/mnt/a\"\n", "name: write the value without quotes" },
        { "[demo]\nname = a\ncount = -1\n", "count: \"-1\" is not a whole number" },
        { "[demo]\nname = a\nratio = 1,5\n", "ratio: \"1,5\" is not a number above 0" },
        { "[demo]\nname = a\non = yes\n", "neither true nor false" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        g_auto(values) read = { 0 };

        assert_false(read_text(cases[i][0], &read, &error));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_mistake_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
