/* The steps of a Run that write files before its command, and read them after it. */
#include "nodeagent/runs/steps.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/visit.h"

/* For a guest that has stopped answering. */
#define FILE_MS 60000

static char *path_for(const PbRunRequest *request, const char *path)
{
    return g_build_filename(*path == '/' ? "" : request->workdir, path, NULL);
}

static PbNothing *ask_to_write(stream *call, const PbWriteFileRequest *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(FILE_MS);

    return stream_unary(call, request, PB_TYPE(Nothing), err);
}

static bool write_one(struct run *run, const PbFileContent *file, GError **err)
{
    g_autoptr(stream) call = visit_open(run->target, METHOD_WRITE_FILE, err);
    g_autofree char *path = path_for(run->request, file->path);
    PbWriteFileRequest request = PB_INIT(WriteFileRequest);
    g_autoptr(GError) error = NULL;

    if (!call)
        return false;
    request.path = path;
    request.user = run->request->user;
    request.content_case = PB_WRITE_FILE_REQUEST_DATA;
    request.data = file->content_case == PB_FILE_CONTENT_TEXT
                       ? (ProtobufCBinaryData){ strlen(file->text), (uint8_t *)file->text }
                       : file->data;
    g_autoptr(PbNothing) reply = ask_to_write(call, &request, &error);
    return reply || visit_explain(run->target, error, "while a file was written", err);
}

bool run_write_files(struct run *run, GError **err)
{
    for (size_t i = 0; i < run->request->n_write; i++)
        if (!write_one(run, run->request->write[i], err))
            return fail_within(err, "the command was not run: ");
    return true;
}

/* A file that cannot be read must not cost the caller the command's result. */
static bool read_one(struct run *run, char *name, GError **err)
{
    g_autofree char *path = path_for(run->request, name);
    PbReadFileRequest request = PB_INIT(ReadFileRequest);
    PbRunEvent event = PB_INIT(RunEvent);
    g_autoptr(PbFileContent) found = NULL;
    g_autoptr(GError) error = NULL;

    request.path = path;
    request.user = run->request->user;
    {
        g_auto(fiber_scope) limit = fiber_limit(FILE_MS);

        found = serve_read_file(run->target, &request, &error);
    }
    PbFileContent file = found ? *found : (PbFileContent)PB_INIT(FileContent);
    g_autofree char *why = error ? g_utf8_make_valid(error->message, -1) : NULL;
    file.path = name;
    file.error = why;
    event.event_case = PB_RUN_EVENT_FILE;
    event.file = &file;
    return stream_send_pb(run->call, &event, err);
}

bool run_read_files(struct run *run, GError **err)
{
    for (size_t i = 0; i < run->request->n_read; i++)
        if (!read_one(run, run->request->read[i], err))
            return false;
    return true;
}
