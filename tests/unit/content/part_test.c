/* Parts on their way through a real folder. Needs root, to mount a small disk. */
#include "tests/unit/content/world.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/store/store.h"

static const char *const kinds[] = { ROOTS, ENTRIES, PIECES };

static void files_of_any_size_come_back(void **state)
{
    const size_t sizes[] = { 0, 1, 4096, MIB / 2, MIB / 2 + 1, 5 * MIB + 7 };

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const char *part = file_of(noise(i, sizes[i]));

        assert_true(put_state(&acme, part, part));
        assert_whole(&acme, part, part);
    }
}

static void the_store_shows_nothing_of_the_content(void **state)
{
    GString *text = g_string_new(NULL);

    while (text->len < 6 * MIB)
        g_string_append(text, "attack at dawn ");
    const char *part = file_of(g_string_free_to_bytes(text));
    assert_true(put_state(&acme, "state", part) && put_state(&other, "state", part));
    assert_in_range(bytes_in(&acme, PIECES), 1, MIB / 100);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_auto(GStrv) ours = paths_in(&acme, kinds[i]);
        g_auto(GStrv) theirs = paths_in(&other, kinds[i]);
        g_autofree char *their_names = g_strjoinv(" ", theirs);
        g_autofree char *data = NULL;
        size_t size;

        assert_true(g_file_get_contents(*ours, &data, &size, NULL));
        assert_null(memmem(data, size, "at dawn", 7) ?: memmem(data, size, part, 16));
        assert_null(strstr(their_names, strrchr(*ours, '/')));
    }
}

static void pages_that_have_only_moved_are_not_stored_again(void **state)
{
    GByteArray *longer = g_bytes_unref_to_array(noise(1, 32 * MIB));

    assert_true(put_state(&acme, "first", file_of(g_bytes_new(longer->data, longer->len))));
    uint64_t before = bytes_in(&acme, PIECES);
    g_byte_array_prepend(longer, (const uint8_t[3 * 4096]){ 1 }, 3 * 4096);
    const char *part = file_of(g_byte_array_free_to_bytes(longer));
    assert_true(put_state(&acme, "second", part));
    assert_in_range(bytes_in(&acme, PIECES) - before, 1, 2 * PIECE_MAX);
    assert_whole(&acme, "second", part);
}

static void assert_refused_with(const char *path, const char *data, size_t size, const char *part)
{
    assert_true(g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                         0600, NULL));
    g_autoptr(GBytes) manifest = root_get(&acme, "state", &error);

    assert_null(manifest ? fetched(&acme, part) : NULL);
    assert_error(&error, CODE_DATA_LOSS, path + strlen("store/"));
}

static void any_changed_cut_or_swapped_byte_is_reported(void **state)
{
    const char *part = file_of(noise(1, 60));

    assert_true(put_state(&acme, "state", part) && put_state(&other, "state", part));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_auto(GStrv) ours = paths_in(&acme, kinds[i]);
        g_auto(GStrv) theirs = paths_in(&other, kinds[i]);
        g_autofree char *data = NULL, *swapped = NULL;
        size_t size = 0, swapped_size = 0;

        assert_true(g_file_get_contents(*ours, &data, &size, NULL) &&
                    g_file_get_contents(*theirs, &swapped, &swapped_size, NULL));
        for (size_t at = 0; at < size; at++) {
            assert_refused_with(*ours, data, at, part);
            data[at] ^= 1;
            assert_refused_with(*ours, data, size, part);
            data[at] ^= 1;
        }
        assert_refused_with(*ours, data, size + 1, part);
        assert_refused_with(*ours, swapped, swapped_size, part);
        assert_true(g_file_set_contents(*ours, data, (gssize)size, NULL));
    }
    assert_whole(&acme, "state", part);
}

static void pieces_that_are_found_damaged_are_sent_again(void **state)
{
    const char *part = file_of(noise(1, 9 * MIB));

    assert_true(put_state(&acme, "state", part));
    g_auto(GStrv) pieces = paths_in(&acme, PIECES);
    assert_int_equal(rename(pieces[0], pieces[1]), 0);
    assert_null(fetched(&acme, part));
    assert_true(is_lost(error));
    g_clear_error(&error);
    assert_true(link(pieces[1], pieces[0]) == 0);
    assert_null(fetched(&acme, part));
    assert_error(&error, CODE_DATA_LOSS, "damaged");
    assert_true(put_state(&acme, "later", part));
    assert_whole(&acme, "state", part);
}

static void a_damaged_file_is_never_stored(void **state)
{
    const char *part = file_of(noise(1, MIB));

    assert_int_equal(truncate(part, MIB - 1), 0);
    assert_false(put_state(&acme, "state", part));
    assert_error(&error, CODE_DATA_LOSS, "own copy");
    assert_int_equal(bytes_in(&acme, ROOTS) + bytes_in(&acme, ENTRIES), 0);
}

static void a_full_store_takes_no_root_and_keeps_what_it_had(void **state)
{
    const char *small = file_of(noise(1, MIB)), *large = file_of(noise(2, 6 * MIB));

    assert_int_equal(mount("none", "store", "tmpfs", 0, "size=4m"), 0);
    store_open("store");
    assert_true(put_state(&acme, "early", small));
    assert_false(put_state(&acme, "late", large));
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "No space");
    assert_null(root_get(&acme, "late", &error));
    assert_error(&error, CODE_NOT_FOUND, "not in the store");
    assert_whole(&acme, "early", small);

    assert_int_equal(mount("none", "store", "tmpfs", MS_REMOUNT, "size=16m"), 0);
    assert_true(put_state(&acme, "late", large));
    assert_whole(&acme, "late", large);
    assert_int_equal(umount2("store", MNT_DETACH), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_new_store(files_of_any_size_come_back),
        in_new_store(the_store_shows_nothing_of_the_content),
        in_new_store(pages_that_have_only_moved_are_not_stored_again),
        in_new_store(any_changed_cut_or_swapped_byte_is_reported),
        in_new_store(pieces_that_are_found_damaged_are_sent_again),
        in_new_store(a_damaged_file_is_never_stored),
        in_new_store(a_full_store_takes_no_root_and_keeps_what_it_had),
    };

    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return EXIT_FAILURE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
