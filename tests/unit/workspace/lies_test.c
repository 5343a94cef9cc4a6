/* A sandbox that says whatever suits it, to a sync and to a copy. */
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

static void copy(const char *name, const struct claim *items, const char *failure)
{
    tree_writer *writer = tree_writer_new(world.here, name, TREE_HOSTILE);
    g_autoptr(GError) error = NULL;

    for (; items->path && !error; items++) {
        PbTreeItem item = item_of(items);

        tree_write(writer, &(PbTreeItem *){ &item }, 1, &error);
    }
    if (!error)
        tree_writer_finish(writer, &error);
    tree_writer_free(writer);
    assert_non_null(strstr(error ? error->message : "no error", failure));
    assert_no_harm();
}

static void a_copy_stays_within_its_top(void **state)
{
    const struct claim top = { "", FOLDER };
    const struct claim link = { "l", LINK, "../../outside" };

    copy("t", CLAIMS(top, { "../../outside/marker", FILE_ }), "not a path within");
    copy("t", CLAIMS(top, { "/tmp", FOLDER }), "not a path within");
    copy("t", CLAIMS(top, link, { "l/marker", FILE_ }), "cannot write");
    copy("t", CLAIMS(top, link, { "l", FOLDER }), "cannot write");
    copy("t", CLAIMS(top, { "m", LINK, "../../outside/marker" }, { "m", FILE_ }), "no error");
    copy("t", CLAIMS(top, { "m", PB_FILE_TYPE_ABSENT }), "out of turn");
    copy("u", CLAIMS({ "", LINK, "../outside" }, { "marker", FILE_ }), "out of turn");
    copy("out", CLAIMS(top, { "marker", FILE_ }), "a link is in the way");
    copy("out", CLAIMS({ "marker", FILE_ }), "out of turn");
    copy("v", CLAIMS({ "", FILE_, .more = true }), "ended too soon");
    copy("",
         CLAIMS(top, { ".git/hooks/x", FILE_, .more = true }, { "" }, { "t/.GIT", LINK },
                { "t/.gitx", FILE_ }),
         "no error");
    sh("test ! -e here/v -a ! -L here/t/.GIT -a -f here/t/.gitx");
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
