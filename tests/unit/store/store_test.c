/* The store, in a real folder. Needs root, to give files away. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/store/store.h"

#define WRITERS 8
#define OBJECT_SIZE 100000
#define OTHER_UID 4321

static char *folder;
static GError *error;

static int open_new(void **state)
{
    folder = g_dir_make_tmp("paddock-store-XXXXXX", NULL);
    assert_int_equal(chdir(folder), 0);
    store_open("store");
    return 0;
}

static int remove_it(void **state)
{
    const char *argv[] = { "/bin/rm", "-rf", folder, NULL };

    g_spawn_sync("/", (char **)argv, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL);
    g_free(folder);
    return 0;
}

static bool put(const char *key, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text) + 1);

    return store_put(key, bytes, &error);
}

static void assert_holds(const char *key, const char *text)
{
    g_autoptr(GBytes) bytes = store_get(key, 100, &error);

    assert_no_error(error);
    assert_string_equal(g_bytes_get_data(bytes, NULL), text);
}

static void assert_lists(const char *prefix, const char *expected)
{
    g_auto(GStrv) names = store_list(prefix, &error);

    assert_no_error(error);
    g_autofree char *joined = g_strjoinv(" ", names);
    assert_string_equal(joined, expected);
}

static void an_object_never_changes_until_it_is_deleted(void **state)
{
    assert_true(put("a/b/c", "first") && put("a/b/c", "second"));
    assert_holds("a/b/c", "first");
    assert_null(store_get("a/b/c", 3, &error));
    assert_error(&error, CODE_DATA_LOSS, "larger");

    assert_true(store_delete("a/b/c", &error) && store_delete("a/b/c", &error) &&
                store_delete("never/there", &error));
    assert_null(store_get("a/b/c", 100, &error));
    assert_error(&error, CODE_NOT_FOUND, "a/b/c");
    assert_false(store_size("a/b", &(uint64_t){ 0 }, &error));
    assert_error(&error, CODE_NOT_FOUND, "a/b");
}

static void a_listing_is_sorted_and_has_no_drafts(void **state)
{
    assert_true(put("p/z", "") && put("p/m/deep", "") && put("p/a", ""));
    assert_true(g_file_set_contents("store/p/.left-by-a-crash", "", 0, NULL));
    assert_lists("p", "a m z");
    assert_lists("absent", "");
}

static void *put_letters(void *letter)
{
    g_autoptr(GBytes) bytes =
        g_bytes_new_take(g_strnfill(OBJECT_SIZE, (char)GPOINTER_TO_INT(letter)), OBJECT_SIZE);

    return store_put("race/one", bytes, NULL) ? letter : NULL;
}

static void of_writers_that_race_one_wins_whole(void **state)
{
    GThread *writers[WRITERS];

    for (int i = 0; i < WRITERS; i++)
        writers[i] = g_thread_new(NULL, put_letters, GINT_TO_POINTER('a' + i));
    for (int i = 0; i < WRITERS; i++)
        assert_non_null(g_thread_join(writers[i]));
    g_autoptr(GBytes) bytes = store_get("race/one", OBJECT_SIZE, &error);
    const char *data = g_bytes_get_data(bytes, NULL);
    assert_int_equal(g_bytes_get_size(bytes), OBJECT_SIZE);
    assert_memory_equal(data, data + 1, OBJECT_SIZE - 1);
    assert_int_equal(unlink("store/race/one"), 0);
    assert_int_equal(rmdir("store/race"), 0);
}

static void nothing_leads_out_of_it(void **state)
{
    assert_true(mkdir("outside", 0700) == 0 && g_file_set_contents("outside/x", "", 0, NULL) &&
                symlink("../outside", "store/link") == 0 && mkfifo("store/pipe", 0600) == 0);
    for (const char *const *key = (const char *[]){ "link/x", "../outside/x", NULL }; *key; key++) {
        assert_null(store_get(*key, 100, NULL));
        assert_false(store_delete(*key, NULL));
        assert_false(put(*key, "written"));
        g_clear_error(&error);
    }
    assert_null(store_get("pipe", 100, NULL));
    assert_int_equal(unlink("outside/x"), 0);
    assert_int_equal(rmdir("outside"), 0);
}

static void what_root_puts_there_is_its_users_too(void **state)
{
    const char *paths[] = { "store", "store/old", "store/old/x", "store/new", "store/new/x" };
    struct stat info;

    assert_true(put("old/x", ""));
    store_entrust(OTHER_UID, OTHER_UID);
    assert_true(put("new/x", ""));
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        assert_int_equal(stat(paths[i], &info), 0);
        assert_int_equal(info.st_uid, OTHER_UID);
        assert_int_equal(info.st_mode & (S_IRWXG | S_IRWXO), 0);
    }
}

static void one_that_cannot_be_opened_says_so_at_each_call(void **state)
{
    assert_true(g_file_set_contents("plain", "", 0, NULL));
    store_open("plain");
    assert_false(put("a", ""));
    assert_error(&error, CODE_FAILED_PRECONDITION, "set `store`");
    assert_null(store_list("a", &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "set `store`");
}

static void a_put_fails_if_something_else_has_its_key(void **state)
{
    assert_true(put("a/b/c", ""));
    assert_false(put("a/b", "lost"));
    assert_error(&error, CODE_FAILED_PRECONDITION, "a/b");
    assert_lists("a", "b");
}

static void a_scan_clears_away_old_drafts_and_nothing_else(void **state)
{
    const struct timespec long_ago[] = { { 1000 }, { 1000 } };

    assert_true(put("p/old", "kept") && g_file_set_contents("store/p/.old", "", 0, NULL) &&
                g_file_set_contents("store/p/.in-use", "", 0, NULL));
    assert_int_equal(utimensat(AT_FDCWD, "store/p/.old", long_ago, 0), 0);
    assert_int_equal(utimensat(AT_FDCWD, "store/p/old", long_ago, 0), 0);
    g_autoptr(GArray) found = store_scan("p", &error);
    assert_int_equal(found->len, 1);
    assert_int_equal(g_array_index(found, struct store_object, 0).put_seconds, 1000);
    assert_false(g_file_test("store/p/.old", G_FILE_TEST_EXISTS));
    assert_true(g_file_test("store/p/.in-use", G_FILE_TEST_EXISTS));
    assert_holds("p/old", "kept");
}

static void pruning_takes_one_folders_own_objects(void **state)
{
    assert_true(put("p/a", "") && put("p/q/b", "") &&
                g_file_set_contents("store/p/q/.draft", "", 0, NULL));
    assert_true(store_prune("p", &error));
    assert_lists("p", "q");
    assert_true(store_prune("p/q", &error) && store_prune("p/q", &error));
    assert_lists("p", "");
}

#define in_new_store(test) cmocka_unit_test_setup_teardown(test, open_new, remove_it)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_new_store(an_object_never_changes_until_it_is_deleted),
        in_new_store(a_listing_is_sorted_and_has_no_drafts),
        in_new_store(of_writers_that_race_one_wins_whole),
        in_new_store(nothing_leads_out_of_it),
        in_new_store(a_put_fails_if_something_else_has_its_key),
        in_new_store(a_scan_clears_away_old_drafts_and_nothing_else),
        in_new_store(pruning_takes_one_folders_own_objects),
        in_new_store(what_root_puts_there_is_its_users_too),
        in_new_store(one_that_cannot_be_opened_says_so_at_each_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
