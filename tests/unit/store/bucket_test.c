#include "tests/unit/support.h"

#include <unistd.h>

#include "common/base/fd.h"
#include "common/store/bucket.h"

#define ENDPOINT "endpoint=http://127.0.0.1:1"

static GError *error;

static bucket *read_with_file(const char *text)
{
    g_autofree char *path = NULL;
    scoped_fd int fd = g_file_open_tmp(NULL, &path, NULL);
    g_autofree char *setting = g_strconcat("s3://b?" ENDPOINT "&credentials=", path, NULL);

    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    bucket *read = bucket_read(setting, &error);
    unlink(path);
    return read;
}

static void the_variables_are_used_and_then_gone(void **state)
{
    g_setenv("AWS_ACCESS_KEY_ID", "id", TRUE);
    g_setenv("AWS_SECRET_ACCESS_KEY", "secret", TRUE);
    g_autoptr(bucket) read = bucket_read("S3://my.bucket/a/b?region=eu-1&" ENDPOINT "/", &error);

    assert_no_error(error);
    g_autofree char *all =
        g_strjoin(" ", read->endpoint, read->name, read->prefix, read->region, read->secret, NULL);
    assert_string_equal(all, "http://127.0.0.1:1 my.bucket a/b/ eu-1 secret");
    assert_null(g_getenv("AWS_SECRET_ACCESS_KEY"));
}

static void a_file_may_be_as_an_editor_saves_it(void **state)
{
    g_autoptr(bucket) read = read_with_file(
        "\xef\xbb\xbf; ours\r\n[other]\r\naws_access_key_id=no\r\n\r\n[Default] \r\n# key\r\n"
        "AWS_ACCESS_KEY_ID = id \r\n  aws_secret_access_key=a/b+c=\r\naws_session_token=t");

    assert_no_error(error);
    g_autofree char *all =
        g_strjoin(" ", read->prefix, read->key_id, read->secret, read->token, NULL);
    assert_string_equal(all, " id a/b+c= t");
}

static void a_mistake_is_named_and_no_secret_is_shown(void **state)
{
    static const char *const cases[][2] = {
        { "https://host/bucket", "not an S3 address" },
        { "s3://id:hunter2@b?" ENDPOINT, "may not hold credentials" },
        { "s3://b?endpoint=http://id:hunter2@127.0.0.1", "needs an endpoint" },
        { "s3://b", "needs an endpoint" },
        { "s3:///p?" ENDPOINT, "bucket's name" },
        { "s3://b/a%20b?" ENDPOINT, "prefix" },
        { "s3://b?secret=hunter2&" ENDPOINT, "an option other than" },
        { "s3://b?hunter2", "no value" },
        { "s3://b?region=a:b&" ENDPOINT, "region" },
        { "s3://b?credentials=/proc/absent&" ENDPOINT, "no credentials" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(bucket_read(cases[i][0], &error));
        assert_null(strstr(error->message, "hunter2"));
        assert_error(&error, CODE_FAILED_PRECONDITION, cases[i][1]);
    }
    assert_null(read_with_file("[default]\nhunter2\n"));
    assert_null(strstr(error->message, "hunter2"));
    assert_error(&error, CODE_FAILED_PRECONDITION, "aws_access_key_id");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_variables_are_used_and_then_gone),
        cmocka_unit_test(a_file_may_be_as_an_editor_saves_it),
        cmocka_unit_test(a_mistake_is_named_and_no_secret_is_shown),
    };

    g_unsetenv("AWS_PROFILE");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
