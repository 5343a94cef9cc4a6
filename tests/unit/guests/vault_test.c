/* The node's cache of parts, over a real store. Needs root. */
#include "tests/unit/support.h"

#include <sys/mount.h>

#include "common/base/file.h"
#include "common/loop/fiber.h"
#include "common/store/store.h"
#include "nodeagent/host/files.h"
#include "nodeagent/vault/shelf.h"

#define PART_SIZE 5000

static uint8_t tenant_key[32] = { 1 }, cluster_key[32] = { 2 };
static const PbSavedKeys keys = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(SavedKeys)),
                                  { sizeof tenant_key, tenant_key },
                                  { sizeof cluster_key, cluster_key } };
static GError *error;

static int start(void **state)
{
    remove_matching(STATE_DIR "/{vault,store,link}");
    store_open(STATE_DIR "/store");
    return !vault_open(&(struct vault_config){ 1, 0, VAULT_RECENT_SECONDS }, NULL);
}

/* As a restart, on a disk so full that all which may go does. */
static void squeeze(void)
{
    assert_true(vault_open(&(struct vault_config){ 1, (uint64_t)1 << 40, 0 }, NULL));
    assert_false(vault_make_room(0, &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "free some space");
    assert_true(vault_open(&(struct vault_config){ 1, 0, VAULT_RECENT_SECONDS }, NULL));
}

static PbPart *keep(char letter, bool shared)
{
    g_autofree char *path = vault_scratch();
    g_autofree char *text = g_strnfill(PART_SIZE, letter);

    assert_true(g_file_set_contents(path, text, -1, NULL));
    PbPart *part = vault_keep(path, shared, &error);
    assert_no_error(error);
    assert_int_equal(access(path, F_OK), -1);
    return part;
}

static char *state_of(PbPart *first, PbPart *second)
{
    PbSavedManifest manifest = PB_INIT(SavedManifest);

    manifest.parts = (PbPart *[]){ first, second };
    manifest.n_parts = second ? 2 : 1;
    return vault_keep_manifest(&manifest, NULL);
}

static bool is_cached(const PbPart *part)
{
    g_autofree char *path = shelf_path(part->digest);

    return access(path, F_OK) == 0;
}

static void assert_fetches(const PbPart *part, char letter)
{
    g_autofree char *path = vault_fetch(part, &keys, &error);
    g_autofree char *expected = g_strnfill(PART_SIZE, letter);
    g_autofree char *text = NULL;

    assert_no_error(error);
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    assert_string_equal(text, expected);
}

static void a_stored_state_comes_back_for_its_tenant_alone(void **state)
{
    g_autoptr(PbPart) own = keep('a', false), shared = keep('b', true);
    g_autofree char *digest = state_of(own, shared);
    PbSavedKeys strangers = keys;

    assert_true(vault_store(digest, &keys, &error));
    squeeze();
    assert_false(is_cached(own) || is_cached(shared));
    strangers.tenant.data = (uint8_t[32]){ 3 };
    assert_null(vault_fetch_manifest(digest, &strangers, &error));
    assert_error(&error, CODE_DATA_LOSS, "not in the store");
    assert_null(vault_fetch(own, NULL, &error));
    assert_error(&error, CODE_DATA_LOSS, "not on this node");

    /* A later state may rest on parts that only the store has. */
    g_autofree char *later = state_of(shared, own);
    assert_true(vault_store(later, &keys, &error));
    g_autoptr(PbSavedManifest) manifest = vault_fetch_manifest(digest, &keys, &error);
    assert_fetches(manifest->parts[0], 'a');
    assert_fetches(manifest->parts[1], 'b');
}

static void what_is_held_or_linked_stays_until_it_is_released(void **state)
{
    g_autoptr(PbPart) held = keep('a', false), linked = keep('b', false),
                      released = keep('c', false);
    g_autofree char *digest = state_of(held, NULL), *other = state_of(released, NULL);
    g_autofree char *path = vault_fetch(linked, NULL, NULL);

    assert_true(vault_hold("sb-1", digest, NULL) && vault_hold("a/b", other, NULL));
    assert_int_equal(link(path, STATE_DIR "/link"), 0);
    squeeze();
    assert_true(is_cached(held) && is_cached(linked) && is_cached(released));

    vault_release("a/b");
    store_open("/proc/no/store");
    assert_false(vault_store(digest, &keys, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "was not stored");
    squeeze();
    assert_true(is_cached(held) && !is_cached(released));

    store_open(STATE_DIR "/store");
    assert_true(vault_store(digest, &keys, &error));
    squeeze();
    assert_true(is_cached(held));
    vault_release("sb-1");
    squeeze();
    assert_false(is_cached(held));
}

static void await_drop_under(struct vault_config config)
{
    g_autoptr(PbPart) part = keep('a', false);

    assert_true(vault_open(&config, NULL));
    shelf_trim_soon();
    g_auto(fiber_scope) limit = fiber_limit(60000);
    while (is_cached(part))
        assert_true(fiber_sleep(20, NULL));
}

static void the_cache_keeps_to_its_limit(void **state)
{
    await_drop_under((struct vault_config){ 0 });
    await_drop_under((struct vault_config){ .limit_mib = 1, .headroom_mib = (uint64_t)1 << 40 });
}

static void a_damaged_copy_is_replaced_or_reported(void **state)
{
    g_autoptr(PbPart) part = keep('a', false);
    g_autofree char *digest = state_of(part, NULL);
    g_autofree char *path = vault_fetch(part, NULL, NULL);

    assert_true(vault_store(digest, &keys, &error));
    assert_int_equal(truncate(path, 1), 0);
    assert_null(vault_fetch(part, NULL, &error));
    assert_error(&error, CODE_DATA_LOSS, "damaged on this node");
    assert_fetches(part, 'a');
}

static void storing_outlasts_a_caller_who_gives_up(void **state)
{
    g_autoptr(PbPart) part = keep('a', false);
    g_autofree char *digest = state_of(part, NULL);
    g_auto(fiber_scope) patience = fiber_limit(60000);

    {
        g_auto(fiber_scope) limit = fiber_limit(0);
        assert_false(vault_store(digest, &keys, NULL));
    }
    for (; is_cached(part); squeeze())
        assert_true(fiber_sleep(5, NULL));
    assert_fetches(part, 'a');
}

static void a_full_disk_is_named_as_such_and_keeps_no_draft(void **state)
{
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_malloc0(PART_SIZE), PART_SIZE);

    assert_int_equal(mount("small", SCRATCH_DIR, "tmpfs", 0, "size=4k"), 0);
    assert_null(vault_keep_bytes(bytes, &error));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "No space");
    assert_false(file_replace(SCRATCH_DIR "/record", g_bytes_get_data(bytes, NULL), PART_SIZE, 0600,
                              &error));
    assert_int_equal(error_code(error), CODE_RESOURCE_EXHAUSTED);
    g_clear_error(&error);
    g_auto(GStrv) left = folder_list(SCRATCH_DIR);
    assert_null(*left);
    assert_int_equal(umount(SCRATCH_DIR), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_stored_state_comes_back_for_its_tenant_alone, start),
        cmocka_unit_test_setup(what_is_held_or_linked_stays_until_it_is_released, start),
        cmocka_unit_test_setup(the_cache_keeps_to_its_limit, start),
        cmocka_unit_test_setup(a_damaged_copy_is_replaced_or_reported, start),
        cmocka_unit_test_setup(storing_outlasts_a_caller_who_gives_up, start),
        cmocka_unit_test_setup(a_full_disk_is_named_as_such_and_keeps_no_draft, start),
    };
    char state[] = "/var/tmp/paddock-vault-XXXXXX";

    if (!mkdtemp(state) || !view_enter(state, state, NULL))
        return EXIT_FAILURE;
    int failures = run_tests_on_loop(tests);
    remove_matching("%s", state);
    return failures;
}
