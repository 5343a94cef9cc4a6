/* A sandbox that says whatever suits it, to a sync and to a copy. */
#include "common/json/json.h"
#include "common/tree/writer.h"
#include "tests/unit/workspace/world.h"

#define FILE_ PB_FILE_TYPE_FILE
#define FOLDER PB_FILE_TYPE_FOLDER
#define LINK PB_FILE_TYPE_LINK

struct claim {
    const char *path;
    PbFileType type;
    const char *data;
    bool more;
};

/* What it lists, and what it sends when it is asked for anything. Each ends with a NULL path. */
static const struct claim *listed;
static const struct claim *sent;
static bool endless;

#define CLAIMS(...) ((const struct claim[]){ __VA_ARGS__, { 0 } })

static PbTreeItem item_of(const struct claim *claim)
{
    PbTreeItem item = PB_INIT(TreeItem);

    item.path = bytes_of(claim->path);
    item.type = claim->type;
    item.data = bytes_of(claim->data ?: "evil\n");
    item.more = claim->more;
    item.permissions_case = PB_TREE_ITEM_MODE;
    item.mode = 06777;
    return item;
}

/* "folder|name" is an entry of that folder. */
static bool send_listing(stream *call, const struct claim *claim, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(claim->path, "|", 2);
    static uint64_t count = 100;
    PbScanFoldersResponse reply = PB_INIT(ScanFoldersResponse);
    PbListing listing = PB_INIT(Listing);
    PbListingEntry entry = PB_INIT(ListingEntry);

    entry.name = bytes_of(parts[1]);
    entry.type = claim->type;
    entry.stamp = g_random_int();
    entry.followed = true;
    listing.path = bytes_of(parts[0]);
    listing.type = FOLDER;
    listing.n_entries = reply.n_listings = 1;
    listing.entries = (PbListingEntry *[]){ &entry };
    reply.listings = (PbListing *[]){ &listing };
    reply.mark_count = ++count;
    return stream_send_pb(call, &reply, err);
}

static bool send_item(stream *call, const struct claim *claim, GError **err)
{
    PbTreeItem item = item_of(claim);
    PbTreePart part = PB_INIT(TreePart);

    part.n_items = 1;
    part.items = (PbTreeItem *[]){ &item };
    return stream_send_pb(call, &part, err);
}

static bool lie(const struct method *method, stream *call, GError **err)
{
    bool scan = method->id == METHOD_SCAN_FOLDERS;
    g_autofree char *filler = g_strnfill(60000, 'x');

    if (method->id == METHOD_UPLOAD_FILES)
        return serve_honestly(method, call, err);
    for (const struct claim *claim = scan ? listed : sent; claim->path; claim++)
        if (!(scan ? send_listing : send_item)(call, claim, err))
            return false;
    for (int i = 0; !scan && endless && i < 1000; i++)
        if (!send_item(call, &(struct claim){ "", 0, filler, true }, err))
            return false;
    return true;
}

static int begin(void **state)
{
    world_begin(state);
    sh("mkdir -p here/.git/hooks; echo kept >outside/marker; ln -s ../outside here/out");
    sync_both_ways();
    world.liar = lie;
    endless = false;
    return 0;
}

static void assert_no_harm(void)
{
    assert_string_equal(sh("cat outside/*; find here/.git -mindepth 2; find . -name '.paddock-*';"
                           "find here -type f -perm /6022; ls | grep -v ^sb-"),
                        "kept\nhere\noutside\nthere\n");
}

static void fetch(const struct claim *listing, const struct claim *items, const char *failure)
{
    g_autoptr(GError) error = NULL;

    listed = listing;
    sent = items;
    try_sync(0, &error);
    if (failure)
        assert_non_null(strstr(error ? error->message : "", failure));
    else
        assert_no_error(error);
    assert_no_harm();
}

static void names_that_lead_elsewhere_are_refused(void **state)
{
    static const char *const names[] = {
        "|..",   "|.",   "|",     "|../outside/marker", "|out/marker",
        "|/etc", "..|x", "/|tmp", "out/..|x",           "./|x",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        fetch(CLAIMS({ names[i], FILE_ }), CLAIMS({ "x", FILE_ }), "malformed");
}

static void only_what_was_asked_for_is_taken(void **state)
{
    const struct claim *one = CLAIMS({ "|x", FILE_ });

    fetch(one, CLAIMS({ "../outside/marker", FILE_ }), "malformed");
    fetch(one, CLAIMS({ ".git/hooks/x", FILE_ }), "malformed");
    fetch(one, CLAIMS({ "x", FILE_, .more = true }), "malformed");
    fetch(one, CLAIMS({ "x", FILE_, .more = true }, { "x", LINK }), "malformed");
    sh("test ! -e here/x");
    fetch(one, CLAIMS({ "x", FILE_ }, { "y", FILE_ }), "malformed");
    sh("test ! -e here/y");
}

static void nothing_lands_in_git(void **state)
{
    fetch(CLAIMS({ "|.git", FOLDER }, { "|.GIT", FOLDER }, { "|.git. ", LINK }, { "|GIT~1", FILE_ },
                 { "|.g\u200cit", FOLDER }, { "|.git::$INDEX_ALLOCATION", FOLDER },
                 { "|.git\\config", FILE_ }, { "|d", FOLDER }, { ".git|config", FILE_ },
                 { ".git/hooks|x", FILE_ }, { "d|.git", FILE_ }),
          CLAIMS({ ".git/hooks/x", FILE_ }), NULL);
    assert_string_equal(sh("cd here; find . | sort"), ".\n./.git\n./.git/hooks\n./d\n");
}

static void nothing_lands_through_a_link(void **state)
{
    /* One of its own, which it then calls a folder. */
    fetch(CLAIMS({ "|a", LINK }), CLAIMS({ "a", LINK, "../outside" }), NULL);
    fetch(CLAIMS({ "|a", FOLDER }, { "a|marker", FILE_ }), CLAIMS({ "a/marker", FILE_ }), NULL);
    /* Both at once. */
    listed = CLAIMS({ "|b", LINK }, { "|b", FOLDER }, { "b|marker", FILE_ });
    sent = CLAIMS({ "b", LINK, "../outside" }, { "b/marker", FILE_ });
    try_sync(0, NULL);
    assert_no_harm();
    /* The user's, which it writes to, and beneath which it then removes. */
    sh("ln -s ../outside here/c; ln -s ../outside/marker here/d");
    fetch(CLAIMS({ "|d", FILE_ }), CLAIMS({ "d", FILE_ }), NULL);
    fetch(CLAIMS({ "|c", FOLDER }, { "c|marker", FILE_ }), CLAIMS({ "c/marker", FILE_, "kept\n" }),
          NULL);
    fetch(CLAIMS({ "|.git", FOLDER }), NULL, NULL);
}

static void it_cannot_send_more_than_its_disk_holds(void **state)
{
    world.sandbox.settings->disk_mib = 1;
    endless = true;
    fetch(CLAIMS({ "|x", FILE_ }), CLAIMS({ "x", FILE_, .more = true }), "more than its disk");
}

static bool copy(const json_t *items, GError **err)
{
    static const char *const types[] = {
        [PB_FILE_TYPE_UNSPECIFIED] = "piece",
        [FILE_] = "file",
        [FOLDER] = "folder",
        [LINK] = "link",
        [PB_FILE_TYPE_OTHER] = "other",
        [PB_FILE_TYPE_ABSENT] = "absent",
    };
    g_autofree char *into = g_build_filename(world.scratch, "case/in/", NULL);
    g_autoptr(tree_writer) writer = tree_writer_new(into, "top", TREE_HOSTILE);

    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *row = json_array_get(items, i);
        const char *type = json_string_value(json_array_get(row, 0));
        struct claim claim = { 0 };

        claim.path = json_string_value(json_array_get(row, 1));
        claim.data = json_string_value(json_array_get(row, 2));
        claim.more = json_array_get(row, 3);
        while (!g_str_equal(types[claim.type], type))
            claim.type++;
        PbTreeItem item = item_of(&claim);
        item.path.len = json_string_length(json_array_get(row, 1));
        if (!tree_write(writer, &(PbTreeItem *){ &item }, 1, err))
            return false;
    }
    return tree_writer_finish(writer, err);
}

/* Both SDKs are held to the same table. */
static void a_copy_stays_within_its_top(void **state)
{
    g_autoptr(json_t) cases = json_load_file("../../e2e/downloads.json", JSON_ALLOW_NUL, NULL);

    assert_true(json_array_size(cases));
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i), *lands = json_object_get(each, "lands");
        const char *link = json_string_value(json_object_get(each, "link"));
        g_autoptr(GString) expected = g_string_new(NULL);

        sh("rm -rf case; mkdir -p case/in; echo kept >case/marker");
        if (link)
            sh("ln -s %s case/in/top", link);
        print_message("%s\n", json_string_value(json_object_get(each, "is")));
        assert_int_equal(copy(json_object_get(each, "items"), NULL), lands != NULL);
        assert_string_equal(
            sh("cd case; ls -A; cat marker; find in -perm /7000 -o -name '.paddock*'"),
            "in\nmarker\nkept\n");
        for (size_t k = 0; k < json_array_size(lands); k++)
            g_string_append_printf(expected, "%s\n", json_string_value(json_array_get(lands, k)));
        if (lands)
            assert_string_equal(
                sh("cd case/in; find top -type d -printf '%%p/\\n' -o -type l -printf '%%p>%%l\\n' "
                   "-o -printf '%%p=' -exec cat {} \\; -printf '\\n' | LC_ALL=C sort"),
                expected->str);
    }
}

#define lying_test(fn) cmocka_unit_test_setup_teardown(fn, begin, world_end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        lying_test(names_that_lead_elsewhere_are_refused),
        lying_test(only_what_was_asked_for_is_taken),
        lying_test(nothing_lands_in_git),
        lying_test(nothing_lands_through_a_link),
        lying_test(it_cannot_send_more_than_its_disk_holds),
        lying_test(a_copy_stays_within_its_top),
    };

    return run_tests_on_loop(tests);
}
