/* Layers are lists of words: FILE, FOLDER/, LINK>TARGET and NAME=HARD_LINKED. GONE! is a result. */
#include "tests/unit/support.h"

#include "nodeagent/importer/entries.h"
#include "nodeagent/importer/tree.h"

#define ROUNDS 400

static GError *error;

static bool add(tree *files, const char *word, size_t index)
{
    g_auto(GStrv) parts = g_strsplit_set(word, ">=", 2);
    g_autoptr(entry) given = archive_entry_new();

    archive_entry_copy_pathname(given, parts[0]);
    archive_entry_set_filetype(given, g_str_has_suffix(parts[0], "/") ? AE_IFDIR : AE_IFREG);
    if (strchr(word, '>')) {
        archive_entry_set_filetype(given, AE_IFLNK);
        archive_entry_copy_symlink(given, parts[1]);
    } else if (parts[1]) {
        archive_entry_copy_hardlink(given, parts[1]);
    }
    g_autoptr(entry) clean = entry_clean(given);
    return !clean || tree_add(files, clean, index, NULL, &error);
}

static bool add_layer(tree *files, const char *layer)
{
    g_auto(GStrv) words = g_strsplit(layer, " ", -1);

    tree_begin_layer(files);
    for (size_t i = 0; words[i]; i++)
        if (!add(files, words[i], i))
            return false;
    return true;
}

/* A file is shown with the layer and the place of the entry that has its data. */
static void describe(const char *path, const struct inode *inode, void *words)
{
    if (!inode || inode->type == AE_IFDIR)
        g_ptr_array_add(words, g_strconcat(path, inode ? "/" : "!", NULL));
    else
        g_ptr_array_add(words, g_strdup_printf("%s:%u.%zu", path, inode->origin, inode->index));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *join_sorted(GPtrArray *words)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_ptr_array_sort(words, by_text);
    for (unsigned i = 0; i < words->len; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", (char *)words->pdata[i]);
    return g_strdup(text->str);
}

static GPtrArray *list(const tree *files, bool only_changes)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

    tree_visit(files, only_changes, describe, words);
    return words;
}

static void each_layer_holds_what_overlayfs_needs(void **state)
{
    static const char *const cases[][3] = {
        /* Beneath, the layer, and what is made of it. */
        { "a b", ".wh.a .wh.absent absent/.wh.x", "a!" },
        { "a", "a .wh.a", "a:2.0" },
        { "d/x d/e/y", "d/e/z d/.wh..wh..opq", "d/ d/e/ d/e/y! d/e/z:2.0 d/x!" },
        { "a d/x", ".wh..wh..opq b", "a! b:2.1 d!" },
        { "d/x", ".wh.d d/y", "d/ d/x! d/y:2.1" },
        { "d/x", "d/y d d/", "d/ d/x!" },
        { "d", "d/x", "d/ d/x:2.0" },
        { "usr/lib/x lib>usr/lib", "lib/y lib/.wh.x", "usr/ usr/lib/ usr/lib/x! usr/lib/y:2.0" },
        { "usr/lib/x lib/x", "lib>usr/lib lib/.wh.x", "lib:2.0" },
        { "usr/lib/ lib>usr/lib", "lib/ lib/y", "lib/ lib/y:2.1" },
        { "up>../../..", "up/a /b //c ../../d ./ .wh... .wh..", "a:2.0 b:2.1 c:2.2 d:2.3" },
        { "", "a b=a a c=./b", "a:2.2 b:2.0 c:2.0" },
        { "x a", "b=a c=b .wh..wh..opq", "a! b:1.1 c:1.1 x!" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(tree) files = tree_new();

        assert_true(add_layer(files, cases[i][0]) && add_layer(files, cases[i][1]));
        g_autoptr(GPtrArray) changes = list(files, true);
        g_autofree char *text = join_sorted(changes);
        assert_string_equal(text, cases[i][2]);
    }
}

static void what_cannot_be_a_file_is_refused(void **state)
{
    g_autofree char *name = g_strnfill(NAME_MAX + 1, 'n');
    g_autoptr(GString) deep = g_string_new(NULL);
    g_autoptr(tree) files = tree_new();

    while (deep->len <= PATH_MAX)
        g_string_append(deep, "d/");
    g_autofree char *far = g_strconcat("far>", deep->str, NULL);
    const char *const cases[][2] = {
        { "a b=absent", "hard link to absent" },
        { ".wh.a b=a", "hard link to a" },
        { "d/ b=d", "hard link to d" },
        { "x>y y>x x/a", "loop" },
        { name, "longer" },
        { deep->str, "longer" },
        { far, "target is longer" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(add_layer(files, cases[i][0]));
        assert_error(&error, CODE_INVALID_ARGUMENT, cases[i][1]);
    }
}

static void what_would_take_hours_is_refused(void **state)
{
    g_autoptr(tree) files = tree_new();
    size_t count = 0;

    tree_begin_layer(files);
    for (bool added = true; added && count <= TREE_FOLDER_MAX; count += added) {
        g_autofree char *word = g_strdup_printf("d/%zu", count);

        added = add(files, word, count);
    }
    assert_int_equal(count, TREE_FOLDER_MAX);
    assert_error(&error, CODE_INVALID_ARGUMENT, "spread them");

    g_autoptr(tree) few = tree_new();
    g_autoptr(GString) layer = g_string_new(NULL);
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(layer, "d/%d .wh.d ", i);
    assert_true(add_layer(few, g_strchomp(layer->str)));
    assert_false(add_layer(few, layer->str));
    assert_error(&error, CODE_INVALID_ARGUMENT, "too often");
}

static void only_harmless_xattrs_are_kept(void **state)
{
    const char *names[] = { "trusted.overlay.redirect", "user.a", "security.selinux", "user.a",
                            "system.posix_acl_access" };
    g_autoptr(entry) given = archive_entry_new();
    const char *name;

    archive_entry_copy_pathname(given, "d");
    archive_entry_set_filetype(given, AE_IFDIR);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        archive_entry_xattr_add_entry(given, names[i], "", 1);
    g_autoptr(entry) clean = entry_clean(given);
    assert_int_equal(archive_entry_xattr_reset(clean), 1);
    archive_entry_xattr_next(clean, &name, &(const void *){ NULL }, &(size_t){ 0 });
    assert_string_equal(name, "user.a");
}

static char *random_layer(GRand *dice)
{
    static const char *const ends[] = { "a",      "b",     "a/",           "b/",   "c>/a",
                                        "a>../b", ".wh.a", ".wh..wh..opq", ".wh.b" };
    GString *layer = g_string_new(NULL);

    for (int words = g_rand_int_range(dice, 1, 6); words > 0; words--) {
        for (int depth = g_rand_int_range(dice, 0, 3); depth > 0; depth--)
            g_string_append_printf(layer, "%c/", 'a' + g_rand_int_range(dice, 0, 3));
        g_string_append_printf(layer, "%s ", ends[g_rand_int_range(dice, 0, G_N_ELEMENTS(ends))]);
    }
    return g_strchomp(g_string_free(layer, FALSE));
}

/* As overlayfs does: a folder merges with a folder, and all else hides what is beneath. */
static void lay_over(GPtrArray *shown, const char *change)
{
    size_t length = g_str_has_suffix(change, "/") ? strlen(change) - 1 : strcspn(change, ":!");
    bool found = false;

    for (unsigned i = shown->len; i-- > 0;) {
        const char *old = shown->pdata[i];

        if (strncmp(old, change, length) != 0)
            continue;
        found = true;
        if (change[length] != '/' || old[length] != '/' || !old[length + 1])
            g_ptr_array_remove_index_fast(shown, i);
    }
    /* A whiteout with nothing beneath it can show in a listing. */
    if (change[length] == '!')
        assert_true(found);
    else
        g_ptr_array_add(shown, g_strdup(change));
}

static void the_layers_laid_over_each_other_show_the_whole_tree(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);

    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(tree) files = tree_new();
        g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(g_free);

        for (int layers = 0; layers < 6; layers++) {
            g_autofree char *layer = random_layer(dice);

            if (!add_layer(files, layer))
                assert_error(&error, CODE_INVALID_ARGUMENT, "loop");
            g_autoptr(GPtrArray) changes = list(files, true);
            for (unsigned i = 0; i < changes->len; i++)
                lay_over(shown, changes->pdata[i]);
        }
        tree_begin_layer(files);
        g_autoptr(GPtrArray) whole = list(files, false);
        g_autofree char *expected = join_sorted(whole);
        g_autofree char *found = join_sorted(shown);
        assert_string_equal(found, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layer_holds_what_overlayfs_needs),
        cmocka_unit_test(what_cannot_be_a_file_is_refused),
        cmocka_unit_test(what_would_take_hours_is_refused),
        cmocka_unit_test(only_harmless_xattrs_are_kept),
        cmocka_unit_test(the_layers_laid_over_each_other_show_the_whole_tree),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
