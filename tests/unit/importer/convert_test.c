/* Converting layers, with the real tar2sqfs. */
#include "tests/unit/support.h"

#include <fcntl.h>

#include "common/base/fd.h"
#include "common/base/text.h"
#include "nodeagent/host/digest.h"
#include "nodeagent/host/files.h"
#include "nodeagent/importer/entries.h"
#include "nodeagent/importer/steps.h"
#include "nodeagent/storage/mirrors.h"

#define ROOM 100000

static GError *error;

/* From pairs of a path and its text. */
static PbImageLayer *layer_of(const char *member, const char *const *files)
{
    g_autofree char *path = member_path(member);
    scoped_fd int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    g_autoptr(writer) out = writer_open(fd, false);
    PbImageLayer layer = PB_INIT(ImageLayer);

    for (; *files; files += 2) {
        g_autoptr(entry) header = archive_entry_new();

        archive_entry_copy_pathname(header, files[0]);
        archive_entry_set_mode(header, AE_IFREG | 0644);
        archive_entry_set_size(header, (int64_t)strlen(files[1]));
        archive_write_header(out, header);
        archive_write_data(out, files[1], strlen(files[1]));
    }
    archive_write_close(out);
    g_autofree char *hex = file_digest(fd, NULL);
    g_autofree char *digest = g_strconcat(DIGEST_PREFIX, hex, NULL);
    layer.member = (char *)member;
    layer.diff_id = digest;
    return pb_copy(&layer);
}

#define LAYER(member, ...) layer_of(member, (const char *[]){ __VA_ARGS__, NULL })

static PbImportResult *convert(PbImageLayer *lower, PbImageLayer *upper, uint32_t known)
{
    g_autoptr(PbImportResult) result = pb_copy(&(PbImportResult)PB_INIT(ImportResult));
    PbImportJob job = PB_INIT(ImportJob);

    job.layers = (PbImageLayer *[]){ lower, upper };
    job.n_layers = 2;
    job.known = known;
    job.bytes_max = ROOM;
    return step_convert(&job, result, &error) ? g_steal_pointer(&result) : NULL;
}

static void assert_hosts(char **hosts, size_t count, const char *const *expected)
{
    assert_int_equal(count, g_strv_length((char **)expected));
    for (; *expected; expected++)
        assert_true(words_contain(hosts, count, *expected));
}

static void the_settings_that_are_left_name_the_registries(void **state)
{
    const char *npmrc =
        BOM "Registry = \"https://me:pw@NPM.test:8443/\"\r\n; registry=http://no.test\r\n";
    g_autoptr(PbImageLayer) lower =
        LAYER("0", "etc/apt/sources.list", "deb http://gone.test/ a main", "etc/npmrc", npmrc,
              "etc/apt/sources.list.d/a.list",
              "# deb http://no.test a\n\n deb [arch=amd64] http://one.test/d a\ndeb file:/x ./\n");
    g_autoptr(PbImageLayer) upper =
        LAYER("1", "etc/apt/.wh.sources.list", "", "etc/apt/sources.list.d/b.sources",
              "Types: deb\nURIs: https://two.test http://one.test/e", "home/me/.npmrc",
              "@team:registry=http://team.test", "srv/npmrc", "registry=http://no.test");

    /* The second time, the lower one is read from its outline. */
    for (uint32_t known = 0; known < 2; known++) {
        g_autoptr(PbImportResult) result = convert(lower, upper, known);
        g_autoptr(PbTemplateManifest) found =
            pb_copy(&(PbTemplateManifest)PB_INIT(TemplateManifest));

        assert_no_error(error);
        mirrors_record(found, result->settings);
        assert_hosts(found->apt_hosts, found->n_apt_hosts,
                     (const char *[]){ "one.test:80", "two.test:443", NULL });
        assert_hosts(found->npm_hosts, found->n_npm_hosts,
                     (const char *[]){ "npm.test:8443", "team.test:80", NULL });
    }
}

static void without_settings_npm_has_its_own_registry(void **state)
{
    g_autoptr(PbImageLayer) lower = LAYER(
        "0",
        "usr/local/lib/node_modules/npm/node_modules/@npmcli/config/lib/definitions/definitions.js",
        "proxy: new Definition('proxy', {\n    default: 'http://no.test/',\n}),\n"
        "registry: new Definition('registry', {\n    default: 'https://own.test/',\n}),\n");
    g_autoptr(PbImageLayer) upper = LAYER("1", "etc/npmrc", "@team:registry=http://team.test");

    for (uint32_t known = 0; known < 2; known++) {
        g_autoptr(PbImportResult) result = convert(lower, upper, known);
        g_autoptr(PbTemplateManifest) found =
            pb_copy(&(PbTemplateManifest)PB_INIT(TemplateManifest));

        assert_no_error(error);
        mirrors_record(found, result->settings);
        assert_int_equal(found->n_apt_hosts, 0);
        assert_hosts(found->npm_hosts, found->n_npm_hosts,
                     (const char *[]){ "own.test:443", "team.test:80", NULL });
    }
}

static void the_limit_is_on_all_the_layers_together(void **state)
{
    g_autofree char *text = g_strnfill(ROOM * 2 / 3, 'x');
    g_autoptr(PbImageLayer) large = LAYER("0", "a", text);

    assert_null(convert(large, large, 0));
    assert_error(&error, CODE_INVALID_ARGUMENT, "layer 2 of the image: the image is larger");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_settings_that_are_left_name_the_registries),
        cmocka_unit_test(without_settings_npm_has_its_own_registry),
        cmocka_unit_test(the_limit_is_on_all_the_layers_together),
    };
    char folder[] = "/tmp/paddock-convert-XXXXXX";

    if (!mkdtemp(folder) || chdir(folder) < 0)
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_matching("%s", folder);
    return failures;
}
