/* The node's cache over a real store. Needs root and a guest kernel. */
#include "tests/unit/support.h"

#include <sys/mman.h>

#include "common/base/defaults.h"
#include "common/base/fd.h"
#include "common/loop/fiber.h"
#include "common/store/store.h"
#include "nodeagent/content/part.h"
#include "nodeagent/host/files.h"
#include "nodeagent/storage/cache.h"

/* The cache has room for three. */
#define LAYER_SIZE (300 << 10)
#define FETCHERS 8

static GList *held;
static GError *error;
static uint8_t key[32];
static PbSavedKeys keys = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(SavedKeys)),
                            { sizeof key, key },
                            { sizeof key, key } };
static struct space space;

static GList *in_use(void)
{
    return g_list_copy(held);
}

static int start(void **state)
{
    g_clear_list(&held, NULL);
    remove_matching(CACHE_DIR);
    return !cache_open(&(struct cache_config){ .limit_mib = 1, .in_use = in_use }, NULL);
}

/* Each letter stands for a layer. */
static const struct template *publish(const char *letters)
{
    g_autoptr(PbTemplateManifest) manifest =
        pb_copy(&(PbTemplateManifest)PB_INIT(TemplateManifest));

    manifest->version = MANIFEST_VERSION;
    manifest->layers = g_new(PbTemplateLayer *, strlen(letters));
    for (; *letters; letters++) {
        scoped_fd int fd = memfd_create("layer", 0);

        assert_true(write(fd, letters, 1) == 1 && ftruncate(fd, LAYER_SIZE) == 0);
        manifest->layers[manifest->n_layers++] =
            layer_put(&space, fd, PB_LAYER_FORMAT_SQUASHFS, NULL);
    }
    g_autofree char *digest = manifest_digest(manifest);
    manifest_put(&space, digest, manifest, NULL, NULL, &error);
    assert_no_error(error);
    catalog_lend_keys(digest, &keys);
    return catalog_find(digest, NULL);
}

static const struct template *fetch(const char *letters)
{
    const struct template *template = publish(letters);

    cache_fetch(template, &error);
    assert_no_error(error);
    /* Files' times are as coarse as the kernel's tick. */
    fiber_sleep(15, NULL);
    return template;
}

static void assert_cached(const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);

    for (char letter[] = "a"; *letter <= 'f'; (*letter)++)
        if (access(publish(letter)->files[0], R_OK) == 0)
            g_string_append(found, letter);
    assert_string_equal(found->str, expected);
}

static void the_layer_used_longest_ago_goes_first(void **state)
{
    fetch("ab");
    fetch("ac");
    assert_cached("abc");
    fetch("d");
    assert_cached("acd");
}

static void what_a_sandbox_rests_on_stays_even_past_the_limit(void **state)
{
    const struct template *first = fetch("ab");

    held = g_list_append(held, first->digest);
    fetch("c");
    fetch("de");
    assert_cached("abde");
    assert_int_equal(access(first->root, R_OK), 0);
    g_clear_list(&held, NULL);
    fetch("f");
    assert_cached("def");
}

static void fetch_shared(void *template)
{
    assert_true(cache_fetch(template, NULL));
}

static void many_may_ask_at_once(void **state)
{
    const struct template *templates[] = { publish("ab"), publish("ba") };
    fiber *fetchers[FETCHERS];

    for (int i = 0; i < FETCHERS; i++)
        fetchers[i] = fiber_spawn(fetch_shared, (void *)templates[i % 2]);
    for (int i = 0; i < FETCHERS; i++)
        fiber_join(fetchers[i]);
    assert_cached("ab");
}

static void damage(const char *kind, stored_name name)
{
    g_autofree char *object = object_key(&space, kind, &name);

    assert_true(store_delete(object, NULL) && mark_put(object, NULL));
}

static void what_the_store_gives_is_checked(void **state)
{
    const struct template *template = publish("z");
    g_autofree char *unknown = g_strnfill(strlen(template->digest), '0');

    damage(ENTRIES, part_name(&space, template->manifest->layers[0]->digest));
    assert_false(cache_fetch(template, &error));
    assert_error(&error, CODE_DATA_LOSS, "damaged");
    assert_int_equal(access(template->files[0], F_OK), -1);
    catalog_lend_keys(unknown, &keys);
    assert_null(catalog_find(unknown, &error));
    assert_error(&error, CODE_NOT_FOUND, "share one store");
    damage(ROOTS, space_root(&space, unknown));
    assert_null(catalog_find(unknown, &error));
    assert_error(&error, CODE_DATA_LOSS, "damaged");
}

static void the_disk_keeps_its_reserve(void **state)
{
    assert_true(cache_open(&(struct cache_config){ 1, (uint64_t)1 << 40, in_use }, NULL));
    assert_false(cache_fetch(publish("a"), &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "free some space");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_layer_used_longest_ago_goes_first, start),
        cmocka_unit_test_setup(what_a_sandbox_rests_on_stays_even_past_the_limit, start),
        cmocka_unit_test_setup(many_may_ask_at_once, start),
        cmocka_unit_test_setup(what_the_store_gives_is_checked, start),
        cmocka_unit_test_setup(the_disk_keeps_its_reserve, start),
    };
    char state[] = "/var/tmp/paddock-cache-XXXXXX";
    const char *images = g_getenv("PADDOCK_IMAGES") ?: DEFAULT_IMAGES;

    if (!mkdtemp(state) || !view_enter(state, images, &error) ||
        !catalog_open(g_getenv("PADDOCK_GUEST_ARCHIVE"), &error)) {
        print_error("%s\n", error ? error->message : "no temporary folder");
        return EXIT_FAILURE;
    }
    space_open(&space, &keys, false, NULL);
    store_open(STATE_DIR "/store");
    int failures = run_tests_on_loop(tests);
    remove_matching("%s", state);
    return failures;
}
