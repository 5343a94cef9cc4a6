/* What is sent, against what git itself would list. */
#include "api/workspace/ignore.h"
#include "common/tree/path.h"
#include "tests/unit/workspace/world.h"

#define SENT "cd there; find . ! -type d -printf '%%P\\n' | LC_ALL=C sort"
#define GITS "git -c core.quotePath=false ls-files -z -co --exclude-standard | tr '\\0' '\\n'"

static void assert_as_git(const char *command)
{
    sync_both_ways();
    g_autofree char *sent = g_strdup(sh(SENT));
    assert_string_equal(sent, sh("cd %s; %s " GITS " | LC_ALL=C sort", world.here, command));
}

static void write_file(const char *path, const char *text)
{
    g_autofree char *whole = g_build_filename(world.here, path, NULL);

    assert_true(g_file_set_contents_full(whole, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static void a_folder_that_is_no_repository_follows_gits_rules(void **state)
{
    sh("cd here; mkdir -p build src/build doc/x/y logs/keep; touch build/a src/build/b src/a.o "
       "doc/{,x/,x/y/}a.pdf logs/{a,keep/b} keep.o '#x' '!y' 'sp ' sp tab 'a[' A.TXT z1 zz src/top "
       "top"
       "; ln -s build linked; ln -s ../.gitignore doc/.gitignore");
    write_file(".gitignore", "\xef\xbb\xbf/top\r\n\r\n# note\r\nbuild/\r\nlinked/\r\n*.o  \r\n"
                             "!keep.o\r\ndoc/**/a.pdf\r\nlogs/*\r\n!logs/keep\r\n\\#x\r\n\\!y\r\n"
                             "sp\\ \r\ntab\t\r\na[\r\n*.txt\r\nz[[:digit:]]");
    write_file("src/.gitignore", "!build\n");
    assert_as_git("git init -q; exec 2>/dev/null;");
}

static void a_repositorys_other_rules_and_tracked_files_count(void **state)
{
    sh("git init -q here; cd here; echo '*.a' >.gitignore; echo '*.b' >.git/info/exclude;"
       "echo '*.c' >~/outside/mine; git config core.excludesFile '~/outside/mine';"
       "mkdir -p sub/gen/deep; echo gen >sub/.gitignore; cd sub;"
       "touch x.{a,b,c,d} forced.a gen/{new,deep/{new,forced}}; git add -f forced.a "
       "gen/deep/forced");
    g_free(world.here);
    world.here = g_build_filename(world.scratch, "here/sub", NULL);
    assert_as_git("");
    assert_string_equal(sh(SENT), ".gitignore\nforced.a\ngen/deep/forced\nx.d\n");
}

static void a_folder_that_its_repository_ignores_stands_alone(void **state)
{
    sh("git init -q; echo '*' >.gitignore; touch here/f");
    sync_both_ways();
    assert_string_equal(sh(SENT), "f\n");
}

static void paddockignore_has_the_last_word(void **state)
{
    g_autoptr(GError) error = NULL;

    sh("cd here; git init -q; mkdir dist d; touch dist/a d/big tracked; git add tracked;"
       "echo dist >.gitignore; echo '!big' >d/.gitignore;"
       "printf '!dist\\nbig\\ntracked\\n!.gi?\\n.*ignore' >.paddockignore");
    sync_both_ways();
    assert_string_equal(sh(SENT), "dist/a\n");

    sh("cd here; touch secret; echo secret | iconv -t utf-16 >.paddockignore");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "save it as UTF-8");
    sh("cd here; mv .paddockignore .gitignore");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, ".gitignore is not plain text");
    sh("printf 'dist\\rsecret\\r' >here/.gitignore");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "CR alone");
    sh("cd here; echo dist >.gitignore; ln -sf .gitignore .paddockignore");
    assert_false(try_sync(SYNC_PUSH, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "is a link");
    assert_string_equal(sh(SENT), "dist/a\n");
}

/* git passes over a .git that is empty, and would take the folder itself for a repository. */
static void a_repository_that_the_sandbox_plants_is_not_obeyed(void **state)
{
    sh("mkdir here/.git; echo secret >outside/mine; git config --global core.excludesFile "
       "~/outside/mine;"
       "echo '*.log' >here/.gitignore; touch here/{secret,a.log}");
    sync_both_ways();
    sh("cd there; git init -q ../planted; (cd ../planted; touch a.log; git add a.log); cp -r "
       "../planted/.git/* .;"
       "git config -f config core.worktree ~/here; git config -f config core.excludesFile "
       "/dev/null;"
       "git config -f config core.fsmonitor 'touch ~/outside/ran'");
    sync_both_ways();
    sync_both_ways();
    sh("test ! -e outside/ran -a ! -e there/secret -a ! -e there/a.log");
    sh("git -C here ls-files; test -e outside/ran");
}

static void a_config_that_the_sandbox_writes_starts_no_monitor(void **state)
{
    sh("cd here; git init -q; git config include.path ../shared; echo '*.log' >.gitignore;"
       "touch shared a.log; git add -f a.log");
    sync_both_ways();
    sh("git config -f there/shared core.fsmonitor 'touch ~/outside/ran'");
    sync_both_ways();
    sh("touch here/b.log");
    sync_both_ways();
    sh("test ! -e outside/ran; git -C here ls-files; test -e outside/ran");
}

static char *random_rules(GRand *random)
{
    static const char *const parts[] = { "a", "b",    "ab",    "*",   "**", "a*", "*b",
                                         "?", "[ab]", "[!a]*", "\\a", "[",  "",   "***" };
    GString *text = g_string_new(NULL);

    for (int line = g_rand_int_range(random, 0, 4); line > 0; line--) {
        g_string_append(text, g_rand_int_range(random, 0, 3) ? "" : "!");
        g_string_append(text, g_rand_int_range(random, 0, 4) ? "" : "/");
        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
            g_string_append(text, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
            g_string_append(text, left > 1 || !g_rand_int_range(random, 0, 4) ? "/" : "");
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

static void random_rules_judge_as_gits_do(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GString) ours = g_string_new(NULL);

    sh("cd here; git init -q; mkdir -p {1..150}/{a,b}/{a,ab}; touch "
       "{1..150}/{ab,{a,b}/{b,{a,ab}/{a,b}}}");
    for (int i = 0; i < 300; i++) {
        g_autofree char *path = g_strdup_printf("%d/%s.gitignore", i / 2 + 1, i % 2 ? "a/" : "");
        g_autofree char *text = random_rules(random);

        write_file(path, text);
    }
    g_auto(GStrv) paths =
        g_strsplit(sh("cd here; find [0-9]* -printf '%%y%%p\\n' | tee ../outside/all"), "\n", -1);
    scoped_fd int root = open(world.here, O_PATH | O_CLOEXEC);
    g_autoptr(ignore) rules = ignore_new(world.here, root);
    for (char **path = paths; **path; path++)
        if (ignore_matches(rules, *path + 1, **path == 'd'))
            g_string_append_printf(ours, "%s\n", *path + 1);
    assert_true(ours->len > 1000);
    write_file("../outside/ours", ours->str);
    sh("cd here; cut -c2- ../outside/all | git check-ignore --stdin | diff - ../outside/ours");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        world_test(a_folder_that_is_no_repository_follows_gits_rules),
        world_test(a_repositorys_other_rules_and_tracked_files_count),
        world_test(a_folder_that_its_repository_ignores_stands_alone),
        world_test(paddockignore_has_the_last_word),
        world_test(a_repository_that_the_sandbox_plants_is_not_obeyed),
        world_test(a_config_that_the_sandbox_writes_starts_no_monitor),
        world_test(random_rules_judge_as_gits_do),
    };

    return run_tests_on_loop(tests);
}
