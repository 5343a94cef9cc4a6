/*
 * paddock-import: the only program on a host that reads tenants' images. Its node starts it for
 * each step, with the job on stdin and an archive on descriptor 3. It prints its progress.
 */
#include <stdio.h>
#include <unistd.h>

#include "nodeagent/importer/confine.h"
#include "nodeagent/importer/steps.h"

#define ARCHIVE_FD 3

static bool run(const PbImportJob *job, PbImportResult *result, GError **err)
{
    switch (job->step) {
    case PB_IMPORT_STEP_DESCRIBE:
        return step_describe(job, ARCHIVE_FD, result, err);
    case PB_IMPORT_STEP_DOWNLOAD:
        return step_download(job, err);
    default:
        return step_convert(job, result, err);
    }
}

static bool answer(const PbImportJob *job, GError **err)
{
    g_autoptr(PbImportResult) result = pb_copy(&(PbImportResult)PB_INIT(ImportResult));
    g_autofree char *path = g_strdup_printf("result.%d", job->step);
    g_autoptr(GError) failure = NULL;

    if (!run(job, result, &failure)) {
        result->failure = pb_copy(&(PbStatus)PB_INIT(Status));
        result->failure->code = error_code(failure);
        result->failure->message = g_utf8_make_valid(failure->message, -1);
    }
    g_autoptr(GBytes) bytes = pb_pack(result);
    /* A step may run twice, and older GLibs write over a file without cutting it short. */
    unlink(path);
    return g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL),
                                    (gssize)g_bytes_get_size(bytes), 0, 0600, err);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    guint64 uid;

    if (getpid() != 1 || argc != 3 ||
        !g_ascii_string_to_unsigned(argv[2], 10, 1, INT32_MAX, &uid, NULL)) {
        (void)fputs("paddock-import is started by a node; use `paddock template import`\n", stderr);
        return EXIT_FAILURE;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    g_autoptr(GMappedFile) input = g_mapped_file_new_from_fd(STDIN_FILENO, FALSE, &error);
    g_autoptr(GBytes) bytes = input ? g_mapped_file_get_bytes(input) : NULL;
    g_autoptr(PbImportJob) job = bytes ? pb_unpack(PB_TYPE(ImportJob), bytes, &error) : NULL;

    if (job && confine(argv[1], uid, *job->reference, job->bytes_max, &error) &&
        answer(job, &error))
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "paddock-import: %s\n", error->message);
    return EXIT_FAILURE;
}
