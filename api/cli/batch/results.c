#include "api/cli/batch/results.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "api/cli/base/print.h"
#include "api/cli/base/stdio.h"
#include "api/cli/batch/lines.h"
#include "common/base/fd.h"
#include "common/base/file.h"
#include "common/json/json.h"
#include "common/loop/fiber.h"

#define RESULT_VERSION 1
#define RESULT_START "{\"version\":" G_STRINGIFY(RESULT_VERSION) ","
/* Each byte of output may take six, and more in base64. */
#define RESULT_MAX ((size_t)32 << 20)

struct results {
    const char *path;
    int fd;
    struct fiber_lock writing;
};

/* One pass over the lines of earlier runs. */
struct review {
    const jobs *batch;
    bool untidy;
    size_t strangers;
    FILE *copy; /* if set, it gets the lines that stay */
};

static enum outcome outcome_of(const json_t *result)
{
    if (json_object_get(result, "error"))
        return OUTCOME_NOT_RUN;
    return json_integer_value(json_object_get(result, "exit_code")) ? OUTCOME_FAILED
                                                                    : OUTCOME_SUCCEEDED;
}

static bool is_torn(const struct line *line)
{
    size_t size;
    const char *text = g_bytes_get_data(line->text, &size);

    return !line->whole && memcmp(text, RESULT_START, MIN(size, strlen(RESULT_START))) == 0;
}

static void keep(const struct review *self, const struct line *line)
{
    size_t size;
    const char *text = g_bytes_get_data(line->text, &size);

    /* The stream remembers a failure. */
    if (self->copy && fwrite(text, size, 1, self->copy) && !line->whole)
        (void)fputc('\n', self->copy);
}

static bool review_line(const struct line *line, void *arg, GError **err)
{
    struct review *self = arg;
    g_autoptr(json_t) result = json_from_text(line->text, NULL);
    const char *id, *digest;
    int version;

    self->untidy |= !line->whole;
    if (!result && is_torn(line))
        return true;
    if (json_unpack(result, "{si ss ss}", "version", &version, "id", &id, "digest", &digest) < 0 ||
        version != RESULT_VERSION)
        return fail(
            err, CODE_FAILED_PRECONDITION,
            "this is not a result of this version's `paddock batch`; give another --output");
    struct job *job = g_hash_table_lookup(self->batch->by_id, id);
    if (job && outcome_of(result) == OUTCOME_NOT_RUN) {
        self->untidy = true;
        return true;
    }
    if (job && !g_str_equal(digest, job->digest))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "job \"%s\" has changed since this result; to run it again, delete this line, "
                    "give the job a new id, or give another --output",
                    id);
    if (job)
        job->outcome = outcome_of(result);
    self->strangers += !job;
    keep(self, line);
    return true;
}

static bool review(const results *self, struct review *pass, GError **err)
{
    return (lseek(self->fd, 0, SEEK_SET) == 0 || fail_errno(err, "read %s", self->path)) &&
           lines_read(self->fd, self->path, RESULT_MAX, review_line, pass, err);
}

static bool copy_kept(const results *self, const jobs *batch, int to, GError **err)
{
    FILE *copy = fdopen(dup(to), "a");

    if (!copy)
        return fail_errno(err, "rewrite %s", self->path);
    bool read = review(self, &(struct review){ batch, .copy = copy }, err);
    bool written = !ferror(copy);
    written &= fclose(copy) == 0;
    return read && ((written && fsync(to) == 0) || fail_errno(err, "rewrite %s", self->path));
}

/* The new file is locked before it takes the name, so no other batch gets in between. */
static bool tidy(results *self, const jobs *batch, mode_t mode, GError **err)
{
    g_autofree char *target = realpath(self->path, NULL);
    g_autofree char *draft = g_strconcat(target ?: self->path, ".XXXXXX", NULL);
    scoped_fd int fd = g_mkstemp_full(draft, O_RDWR | O_APPEND | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(err, "make a file beside %s", self->path);
    if (!copy_kept(self, batch, fd, err) || ((flock(fd, LOCK_EX) < 0 || fchmod(fd, mode) < 0 ||
                                              rename(draft, target ?: self->path) < 0) &&
                                             !fail_errno(err, "replace %s", self->path))) {
        unlink(draft);
        return false;
    }
    fd_close(&self->fd);
    self->fd = g_steal_fd(&fd);
    return true;
}

static bool resume(results *self, const jobs *batch, GError **err)
{
    struct review first = { batch };
    struct stat status;

    self->fd = open(self->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (self->fd < 0 || fstat(self->fd, &status) < 0)
        return fail_errno(err, "--output: open %s", self->path);
    if (!S_ISREG(status.st_mode))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--output: %s is not a plain file; leave it out, and redirect stdout",
                    self->path);
    if (flock(self->fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK
                   ? fail(err, CODE_ABORTED,
                          "another batch is writing %s; let it end, or give another --output",
                          self->path)
                   : fail_errno(err, "lock %s", self->path);
    if (!review(self, &first, err))
        return false;
    if (first.strangers)
        say("%s keeps %zu result%s of jobs that are no longer in the file", self->path,
            first.strangers, first.strangers == 1 ? "" : "s");
    return !first.untidy || tidy(self, batch, status.st_mode & ACCESSPERMS, err);
}

results *results_open(const char *path, const jobs *batch, GError **err)
{
    g_autoptr(results) self = g_new(results, 1);

    *self = (results){ path, -1 };
    return !path || resume(self, batch, err) ? g_steal_pointer(&self) : NULL;
}

void results_free(results *self)
{
    fd_close(&self->fd);
    g_free(self);
}

static json_t *describe_response(const PbRunResponse *response)
{
    json_t *json = pb_to_json(response, JSON_PLAIN);

    json_object_del(json, "created");
    json_object_del(json, "sandbox");
    if (response->sandbox)
        json_object_update_new(json, json_pack("{ss ss}", "sandbox_id", response->sandbox->id,
                                               "node", response->sandbox->node));
    return json;
}

static json_t *describe_failure(const GError *failure)
{
    g_autofree char *message = g_utf8_make_valid(failure->message, -1);

    return json_pack("{s{ss ss}}", "error", "code", code_name(error_code(failure)), "message",
                     message);
}

static bool write_line(results *self, const json_t *result, GError **err)
{
    g_autoptr(GString) line = json_line(result);

    if (self->path)
        return write_all(self->fd, line->str, line->len) || fail_errno(err, "write %s", self->path);
    say_progress_end();
    return stdio_write(STDOUT_FILENO, line->str, line->len, err);
}

bool results_add(results *self, struct job *job, unsigned attempts, const PbRunResponse *response,
                 const GError *failure, GError **err)
{
    g_autoptr(json_t) result =
        json_pack("{si ss sI ss si}", "version", RESULT_VERSION, "id", job->id, "line",
                  (json_int_t)job->line, "digest", job->digest, "attempts", (int)attempts);

    json_object_update_new(result,
                           response ? describe_response(response) : describe_failure(failure));
    /* After a failure the lock stays held, so that nothing follows a torn line. */
    if (!fiber_lock(&self->writing, err) || !write_line(self, result, err))
        return false;
    fiber_unlock(&self->writing);
    job->outcome = outcome_of(result);
    return true;
}
