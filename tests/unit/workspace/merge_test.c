/* Two copies, `a` and `b`, that are merged with the folder `shared`. */
#include "tests/unit/workspace/world.h"

#include "api/workspace/twins/merge.h"
#include "common/tree/path.h"
#include "images/guest/profile/profile.h"

#define LISTING "cd there/%s; grep -r . | sed 's/-[0-9a-f]*:/:/' | sort | xargs"

/* Runs before each call, which fails if it returns false. */
static bool (*meddle)(const struct method *method);
static unsigned saves;

static bool serve_read(stream *call, GError **err)
{
    g_autoptr(PbReadFileRequest) request = stream_expect(call, PB_TYPE(ReadFileRequest), err);
    PbFileContent reply = PB_INIT(FileContent);
    g_autofree char *data = NULL;

    if (!g_file_get_contents(request->path, &data, &reply.data.len, NULL))
        return fail(err, CODE_NOT_FOUND, "no such file");
    reply.content_case = PB_FILE_CONTENT_DATA;
    reply.data.data = (uint8_t *)data;
    return stream_send_pb(call, &reply, err);
}

static bool serve(const struct method *method, stream *call, GError **err)
{
    if (meddle && !meddle(method))
        return fail(err, CODE_UNAVAILABLE, "an outage");
    if (method->id == METHOD_READ_FILE)
        return serve_read(call, err);
    if (method->id == METHOD_WRITE_FILE) {
        g_autoptr(PbWriteFileRequest) request = stream_expect(call, method->request, err);

        g_file_set_contents_full(request->path, (char *)request->data.data,
                                 (gssize)request->data.len, 0, 0600, NULL);
    } else if (method->id == METHOD_MOVE_FILE) {
        g_autoptr(PbMoveFileRequest) request = stream_expect(call, method->request, err);

        if (rename(request->path, request->destination) < 0)
            return fail_file(err, "move", request->path);
    } else {
        return serve_honestly(method, call, err);
    }
    return stream_send_pb(call, &(PbFileInfo)PB_INIT(FileInfo), err);
}

static bool save(const struct merge *merge, GError **err)
{
    return ++saves;
}

static bool try_merge(const char *copy, GError **err)
{
    g_autofree char *own = g_build_filename(profile.workdir, copy, NULL);
    g_autofree char *shared = g_build_filename(profile.workdir, "shared", NULL);
    g_autofree char *record = g_strconcat(own, ".record", NULL);

    return merge_run(&(struct merge){ { world.peer, world.peer, own },
                                      { world.peer, world.peer, shared },
                                      .record = record,
                                      .save = save },
                     err);
}

static void merge(const char *copy)
{
    g_autoptr(GError) error = NULL;

    try_merge(copy, &error);
    assert_no_error(error);
}

static void begin(void)
{
    world.liar = serve;
    meddle = NULL;
    saves = 0;
    sh("cd there; mkdir a b shared; touch written dead");
}

static void a_change_beats_a_removal_and_two_changes_are_both_kept(void **state)
{
    begin();
    sh("cd there/a; mkdir d; echo 1 | tee both gone kept kind same d/old");
    merge("a");
    merge("b");
    sh("cd there/a; rm -r gone kept d kind; mkdir kind; echo 2 | tee both kind/in same");
    sh("cd there/b; echo 3 | tee both kept d/new; echo 2 >same; mkfifo pipe");
    merge("a");
    merge("b");
    merge("a");
    assert_string_equal(sh(LISTING, "a"),
                        "both.paddock-conflict:3 both:2 d/new:3 kept:3 kind/in:2 same:2\n");
    sh("cd there; rm b/pipe; diff -r a b; diff -r a shared");
}

static void an_idle_merge_only_reads(void **state)
{
    begin();
    sh("cd there/a; echo 1 >file; ln -s file link");
    merge("a");
    assert_int_equal(saves, 1);
    world.calls = 0;
    merge("a");
    assert_int_equal(saves, 1);
    assert_int_equal(world.calls, 3);
}

static void a_damaged_record_removes_nothing(void **state)
{
    begin();
    sh("cd there/a; echo 1 | tee x y");
    merge("a");
    sh("cd there; rm a/x shared/y; echo junk >a.record");
    merge("a");
    assert_string_equal(sh(LISTING, "a"), "x:1 y:1\n");
    sh("cd there; diff -r a shared");
}

static GRand *dice;

/* Each write has a content of its own. What a user replaces or removes is noted as dead. */
static void change_something(void)
{
    static const char *const sides[] = { "a", "b", "shared" };
    static const char *const paths[] = { "x", "y", "x/z", "y/z", "x/z/w" };
    static unsigned count;
    const char *side = sides[g_rand_int_range(dice, 0, G_N_ELEMENTS(sides))];
    const char *path = paths[g_rand_int_range(dice, 0, G_N_ELEMENTS(paths))];
    bool writes = g_rand_int_range(dice, 0, 3) > 0;

    sh("cd there; p=%s/%s; end() { [ ! -e $1 ] || { grep -rh . $1 >>dead || :; rm -r $1; }; }\n"
       "end $p; %s || exit 0\n"
       "for up in ${p%%/*/*} ${p%%/*}; do [ ! -f $up ] || end $up; done\n"
       "[ -d ${p%%/*} ] || mkdir -p ${p%%/*}; echo %u >$p; echo %u >>written",
       side, path, writes ? "true" : "false", count, count);
    count++;
}

static bool meddle_at_random(const struct method *method)
{
    int roll = g_rand_int_range(dice, 0, 30);

    if (roll < 3)
        change_something();
    return roll != 3;
}

static void nothing_is_lost_amid_changes_and_outages(void **state)
{
    begin();
    dice = g_rand_new_with_seed(7);
    meddle = meddle_at_random;
    for (int i = 0; i < 40; i++) {
        change_something();
        change_something();
        try_merge(g_rand_boolean(dice) ? "a" : "b", NULL);
        assert_string_equal(sh("cd there; grep -rh . a b shared dead | grep -vxFf - written || :"),
                            "");
    }
    meddle = NULL;
    merge("a");
    merge("b");
    merge("a");
    sh("cd there; diff -r a b; diff -r a shared; ! grep -rh . a dead | grep -vxFf - written");
    g_rand_free(dice);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        world_test(a_change_beats_a_removal_and_two_changes_are_both_kept),
        world_test(an_idle_merge_only_reads),
        world_test(a_damaged_record_removes_nothing),
        world_test(nothing_is_lost_amid_changes_and_outages),
    };

    return run_tests_on_loop(tests);
}
