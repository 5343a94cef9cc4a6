#include "tests/unit/workspace/world.h"

#define DESCRIBE "find . -mindepth 1 -printf '%%p %%y %%m %%l\\n' -type f -exec cat {} + | sort"
/* More files than a scan looks at unasked, so that only its watches can tell it of a change. */
#define BALLAST "mkdir here/0; (cd here/0; touch {1..5000})"

static void assert_in_step(void)
{
    sh("diff -r --no-dereference here there; diff <(cd here; " DESCRIBE ") <(cd there; " DESCRIBE
       ")");
}

static void assert_moved(unsigned sent, unsigned fetched)
{
    assert_int_equal(world.report->sent, sent);
    assert_int_equal(world.report->fetched, fetched);
}

static void only_changes_travel(void **state)
{
    sh("cd here; mkdir -p a/b empty; seq 50000 >a/b/long; echo 1 >one; : >nothing; echo x >run;"
       "chmod 755 run; ln -s a/b link; ln -s /nowhere dangling; echo x >$'caf\\xe9\\n'");
    sync_both_ways();
    assert_moved(7, 0);
    assert_in_step();

    sh("touch here/one there/run");
    sync_both_ways();
    assert_moved(0, 0);
    sync_both_ways();
    assert_int_equal(world.calls, 1);

    sh("echo 2 >here/one; rm here/dangling; chmod 644 there/run; rm -r there/a; mkdir -p there/c/d;"
       "echo new >there/c/d/e");
    sync_both_ways();
    assert_moved(1, 2);
    assert_int_equal(world.report->removed_here, 1);
    assert_int_equal(world.report->removed_there, 1);
    assert_string_equal(notes(), "");
    assert_in_step();
}

static void a_local_change_is_never_lost(void **state)
{
    sh("cd here; mkdir d; for f in both gone mine same d/f; do echo old >$f; done");
    sync_both_ways();
    sh("cd here; rm -r mine d; for f in both gone new d; do echo here >$f; done; echo = >same;"
       "cd ../there; rm gone; for f in both mine new d/f; do echo there >$f; done; echo = >same");
    sync_both_ways();
    assert_string_equal(
        notes(),
        "both changed on both sides: kept yours, and saved the sandbox's as both.paddock-conflict\n"
        "d/f is below what is a file or a link here: kept yours, and saved the sandbox's as "
        "d.paddock-conflict/f\n"
        "gone was removed in the sandbox, but has changed here: kept yours\n"
        "mine changed on both sides: kept yours, and saved the sandbox's as mine.paddock-conflict\n"
        "new changed on both sides: kept yours, and saved the sandbox's as new.paddock-conflict\n");
    assert_string_equal(sh("cd here; cat both gone new d; cat *-conflict/f [bmn]*-conflict"),
                        "here\nhere\nhere\nhere\nthere\nthere\nthere\nthere\n");

    sh("echo again >here/both; echo other >there/both");
    sync_both_ways();
    assert_string_equal(sh("cat here/both*"), "again\nthere\nother\n");
    sh("rm -r here/*-conflict*");
    assert_in_step();
}

static bool change_before_upload(const struct method *method, stream *call, GError **err)
{
    if (method->id == METHOD_UPLOAD_FILES) {
        sh("echo racing >there/f; echo racing >there/g");
        world.liar = NULL;
    }
    return serve_honestly(method, call, err);
}

static void a_change_in_the_sandbox_during_a_push_is_kept(void **state)
{
    sh("echo old | tee here/f >here/g");
    sync_both_ways();
    sh("echo mine >here/f; rm here/g");
    world.liar = change_before_upload;
    sync_both_ways();
    assert_string_equal(sh("cat here/*; ls there; cat there/f"), "mine\nracing\nracing\nf\nmine\n");
}

static void ignored_outputs_stay_and_are_named_once(void **state)
{
    sh("echo '*.log' >here/.gitignore; echo secret >here/mine.log; mkdir here/.git");
    sync_both_ways();
    assert_string_equal(sh("ls -A there"), ".gitignore\n");

    sh("cd there; echo x >mine.log; mkfifo pipe; mkdir -p new/target/deep .git/hooks;"
       "echo /target >new/.gitignore; touch new/target/deep/big .git/hooks/pre-commit");
    sync_both_ways();
    assert_string_equal(left(), ".git/\nmine.log\nnew/target/\npipe\n");
    assert_string_equal(sh("cd here; cat mine.log; find .git new"),
                        "secret\n.git\nnew\nnew/.gitignore\n");
    sync_both_ways();
    assert_string_equal(left(), "");

    sh("echo '!target' >here/.paddockignore");
    sync_both_ways();
    sh("test -f here/new/target/deep/big");
}

static void a_folder_that_holds_ignored_outputs_does_not_come_back(void **state)
{
    sh("echo '*.pyc' >here/.gitignore; mkdir here/d; touch here/d/a.py");
    sync_both_ways();
    sh("touch there/d/a.pyc; rm -r here/d");
    sync_both_ways();
    sh("touch there/d/b.pyc");
    sync_both_ways();
    assert_string_equal(sh("ls here there/d"), "here:\n\nthere/d:\na.pyc\nb.pyc\n");
}

static void the_sandbox_cannot_change_the_rules_to_get_a_secret(void **state)
{
    static const char *const tricks[] = {
        ": >.gitignore",
        "rm .gitignore",
        "ln -sf /dev/null .gitignore",
        "echo '!.env' >>.gitignore",
        "echo '!.env' >d/.gitignore",
        "echo '!.env' >d/.paddockignore",
        "rm .paddockignore",
        ": >.paddockignore",
        "rm .gitignore; mkdir .gitignore",
        "rm -r ./* .??*",
    };

    sh("cd here; mkdir d; echo .env >.gitignore; echo key >.paddockignore;"
       "echo secret | tee key >d/.env");
    sync_both_ways();
    for (size_t i = 0; i < G_N_ELEMENTS(tricks); i++) {
        sh("cd there; %s", tricks[i]);
        sync_both_ways();
        assert_non_null(strstr(notes(), "kept yours"));
        sync_both_ways();
        sh("! grep -r secret there");
    }
    sh("echo build >>there/.gitignore");
    sync_both_ways();
    assert_string_equal(sh("cat here/.gitignore"), ".env\nbuild\n");
}

static void a_templates_own_files_come_only_once_they_change(void **state)
{
    sh("mkdir there/app; echo image | tee there/app/a there/app/b >there/both; echo mine "
       ">here/both");
    sync_both_ways();
    sh("echo changed >there/app/b");
    sync_both_ways();
    assert_string_equal(sh("grep -r . here there | sort"),
                        "here/app/b:changed\nhere/both:mine\nthere/app/a:image\n"
                        "there/app/b:changed\nthere/both:mine\n");
}

static void changes_that_a_folders_watch_does_not_see_are_found(void **state)
{
    static const char *const changes[] = {
        "mv a x; mv b a; mv x b",
        "mv a ../outside; echo 3 >../outside/a/deep/f; mv ../outside/a a",
        "ln a/deep/f b/g; echo 4 >>b/g",
        "echo 5 >>b/g",
        "cd ..; cp -a there copy; rm -r there; mv copy there; echo 6 >there/b/deep/f",
    };

    sh(BALLAST "; cd here; mkdir -p {a,b}/deep; echo 1 >a/deep/f; echo 2 >b/deep/f");
    sync_both_ways();
    sync_both_ways();
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        sh("cd there; %s", changes[i]);
        sync_both_ways();
        sh("diff -r -x 0 here there");
    }
    sh("ln there/b/deep/f outside/link; echo 7 >outside/link");
    assert_true(try_sync(SYNC_RESCAN, NULL));
    assert_string_equal(sh("cat here/b/deep/f"), "7\n");
}

static bool fail_downloads(const struct method *method, stream *call, GError **err)
{
    if (method->id != METHOD_DOWNLOAD_FILES)
        return serve_honestly(method, call, err);
    error_set(err, CODE_UNAVAILABLE, "cut off");
    return false;
}

static void a_sync_that_was_cut_off_is_made_good(void **state)
{
    g_autoptr(GError) error = NULL;

    sh(BALLAST);
    sync_both_ways();
    sh("mkdir -p there/a/b; echo new >there/a/b/c");
    world.liar = fail_downloads;
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_UNAVAILABLE, "cut off");
    world.liar = NULL;
    sync_both_ways();
    assert_string_equal(sh("cat here/a/b/c"), "new\n");
}

static void a_missing_folder_removes_nothing(void **state)
{
    g_autoptr(GError) error = NULL;

    sh("touch here/f");
    sync_both_ways();
    sh("mv there away");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_NOT_FOUND, "cannot scan");
    sh("test -f here/f; mv away there; mv here away");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_NOT_FOUND, "put it back");
    sh("test -f there/f");
}

/* Unlike a real one, this gives every file a new stamp. */
#define ROLL_BACK(to) "rm -r there; cp -a outside/" to " there"

static void a_sandbox_that_goes_back_in_time_takes_nothing_with_it(void **state)
{
    g_autoptr(GError) error = NULL;

    sh("cd here; mkdir d; echo 1 | tee same d/edited >removed");
    sync_both_ways();
    sh("cp -a there outside/early; cd here; echo 2 | tee d/edited >d/added; rm removed");
    sync_both_ways();
    sh("cp -a there outside/late; " ROLL_BACK("early"));
    world.liar = fail_downloads;
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_non_null(strstr(notes(), "gone back in time"));
    world.liar = NULL;
    sync_both_ways();
    assert_string_equal(sh("cd here; grep -r . | sort; rm d/*-conflict"),
                        "d/added:2\nd/edited.paddock-conflict:1\nd/edited:2\nremoved:1\nsame:1\n");
    assert_in_step();

    /* To a later state, and then to one that only a fetch has gone beyond. */
    sh(ROLL_BACK("late"));
    sync_both_ways();
    sh("test -f here/removed; cp -a there outside/last; echo 3 >there/made");
    assert_true(try_sync(0, NULL));
    sh(ROLL_BACK("last"));
    sync_both_ways();
    assert_string_equal(sh("cat there/made; rm there/same; echo 4 >there/made"), "3\n");
    sync_both_ways();
    assert_string_equal(notes(), "");
    assert_string_equal(sh("ls here; cat here/made"), "d\nmade\nremoved\n4\n");
}

static void two_clients_share_a_sandbox(void **state)
{
    g_autofree char *second = g_build_filename(world.scratch, "outside", NULL);
    char *folders[] = { world.here, second };

    sync_both_ways();
    for (int turn = 1; turn <= 6; turn++) {
        /* Each has records of its own. */
        sh("cd .local; mkdir -p other; mv state was; mv other state; mv was other");
        world.here = folders[turn % 2];
        g_autoptr(workspace) space = workspace_open(&world.sandbox, world.here, false);
        assert_true(workspace_sync(space, &world.peer, 0, world.report, NULL));
        assert_string_equal(notes(), "");
        sh("echo -n %d >>%s/f", turn, world.here);
        sync_both_ways();
        assert_string_equal(notes(), "");
    }
    assert_string_equal(sh("cat here/f"), "123456");
}

static void the_history_goes_one_way_if_it_is_asked_for(void **state)
{
    sh("cd here; git init -q; git config user.name a; git config user.email a@b; echo 1 >f;"
       "git remote add origin https://a:secret@host/; echo '!*' >.paddockignore;"
       "git add .; git commit -qm one");
    sync_both_ways();
    sh("test ! -e there/.git; git init -q --template= there; echo '!.git' >here/.paddockignore");
    sync_both_ways();
    sync_both_ways();
    assert_int_equal(world.calls, 1);
    assert_string_equal(sh("cd there; grep -r secret .git || git status -s"),
                        " M .paddockignore\n");

    sh("cp -a there outside/early; cd here; git tag later");
    sync_both_ways();
    sh(ROLL_BACK("early"));
    sync_both_ways();
    assert_string_equal(sh("git -C there tag"), "later\n");

    sh("cd there; git add .; mkdir .git/hooks; touch .git/hooks/evil .git/refs/evil;"
       "cd ../here; echo 2 >f; git commit -qam two; git gc -q; cp -a .git ../outside");
    assert_true(try_sync(SYNC_PUSH | SYNC_RESCAN | SYNC_NAME_LEFT, NULL));
    assert_string_equal(notes(), "");
    assert_string_equal(sh("cd there; git status -s; git log --format=%%s; rm -r .git"),
                        "two\none\n");
    sync_both_ways();
    assert_string_equal(sh("diff -r here/.git outside/.git; git -C there log --format=%%s"),
                        "two\none\n");
}

static void a_repository_under_another_name_is_not_synced(void **state)
{
    sh("git init -q --separate-git-dir here/store here; mkdir -p there/store/hooks");
    sync_both_ways();
    sh("test ! -e there/store/config; touch there/store/hooks/evil");
    sync_both_ways();
    sh("test ! -e here/store/hooks/evil");
}

static void a_tree_that_is_too_deep_stops_nothing(void **state)
{
    sync_both_ways();
    sh("cd there; mkdir -p $(printf 'd/%%.0s' {1..300}); touch f ../here/g");
    sync_both_ways();
    assert_non_null(strstr(notes(), "too long or deep"));
    sh("test -f here/f -a -f there/g");
}

static void add_edit(GString *script, GRand *random, const char *side, unsigned serial)
{
    g_autoptr(GString) path = g_string_new(side);

    for (int depth = g_rand_int_range(random, 1, 4); depth > 0; depth--)
        g_string_append_printf(path, "/%c", 'a' + g_rand_int_range(random, 0, 3));
    static const char *const edits[] = {
        "rm -rf $p; echo $n >$p", "echo $n >>$p",       "rm -rf $p",
        "rm -rf $p; mkdir $p",    "ln -sfT none/$n $p", "test -f $p && chmod +x $p",
        "mv -T $p ${p%%/*}/c",
    };
    g_string_append_printf(script, "p=%s n=v%u.; mkdir -p ${p%%/*} && { %s; }\n", path->str, serial,
                           edits[g_rand_int_range(random, 0, G_N_ELEMENTS(edits))]);
}

static void random_edits_on_both_sides_converge_and_lose_nothing(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);

    sync_both_ways();
    for (unsigned round = 0, serial = 0; round < 40; round++) {
        g_autoptr(GString) script = g_string_new("set +e; exec 2>/dev/null\n");

        for (int i = 0; i < 8; i++)
            add_edit(script, random, g_rand_boolean(random) ? "here" : "there", ++serial);
        /* What either side wrote in this round, and still has, must be here afterwards. */
        sh("%s grep -rhxf <(seq -f v%%g. %u %u) here there | sort -u >outside/new", script->str,
           serial - 7, serial);
        sync_both_ways();
        assert_string_equal(sh("grep -rh . here | sort -u | comm -13 - outside/new"), "");
        sh("find here -name '*-conflict*' -prune -exec rm -r {} +");
        assert_in_step();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        world_test(only_changes_travel),
        world_test(a_local_change_is_never_lost),
        world_test(a_change_in_the_sandbox_during_a_push_is_kept),
        world_test(ignored_outputs_stay_and_are_named_once),
        world_test(a_folder_that_holds_ignored_outputs_does_not_come_back),
        world_test(the_sandbox_cannot_change_the_rules_to_get_a_secret),
        world_test(a_templates_own_files_come_only_once_they_change),
        world_test(changes_that_a_folders_watch_does_not_see_are_found),
        world_test(a_sync_that_was_cut_off_is_made_good),
        world_test(a_missing_folder_removes_nothing),
        world_test(a_sandbox_that_goes_back_in_time_takes_nothing_with_it),
        world_test(two_clients_share_a_sandbox),
        world_test(the_history_goes_one_way_if_it_is_asked_for),
        world_test(a_repository_under_another_name_is_not_synced),
        world_test(a_tree_that_is_too_deep_stops_nothing),
        world_test(random_edits_on_both_sides_converge_and_lose_nothing),
    };

    return run_tests_on_loop(tests);
}
