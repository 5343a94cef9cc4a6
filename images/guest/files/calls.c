/* The file calls that have one request and one reply. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/tree/draft.h"
#include "common/tree/writer.h"
#include "images/guest/base/handlers.h"
#include "images/guest/files/attributes.h"
#include "images/guest/files/describe.h"
#include "images/guest/files/user.h"

#define PAGE_FILES_MAX 1000
/* Leaves room in a guest's message for one more file with the longest names. */
#define PAGE_BYTES_MAX ((size_t)96 << 10)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

struct job {
    file_call call;
    const void *request;
    char *destination;
    bool detailed;
    struct details details;
    void *reply;
};

static PbFileInfo *describe(struct job *job, int folder, const char *name, const char *path)
{
    return file_describe(folder, name, path, job->detailed ? &job->details : NULL);
}

static bool reply_about(struct job *job, const char *path, bool follow, GError **err)
{
    scoped_fd int fd = open_followed(AT_FDCWD, path, O_PATH | (follow ? 0 : O_NOFOLLOW));

    return (fd >= 0 && (job->reply = describe(job, fd, "", path))) || fail_file(err, "find", path);
}

static bool run(struct job *job, const char *user, const char *path,
                bool (*fn)(void *job, GError **err), void *response, GError **err)
{
    /* The response borrows from it, and is packed before any other call can get here. */
    static ProtobufCMessage *lent;
    bool ok = file_call_begin(&job->call, user, path, err) && as_user(&job->call, fn, job, err);

    file_call_clear(&job->call);
    details_clear(&job->details);
    pb_free(lent);
    lent = job->reply;
    if (ok)
        memcpy(response, lent, lent->descriptor->sizeof_message);
    return ok;
}

#define RUN(fn, request, response, err)                                                            \
    run(&(struct job){ .request = request }, (request)->user, (request)->path, fn, response, err)

/* An unset variable must not stand for the working folder. */
static bool check_given(const char *field, const char *path, GError **err)
{
    return *path || fail(err, CODE_INVALID_ARGUMENT, "%s: it is empty; name a file", field);
}

static bool stat_file(void *arg, GError **err)
{
    struct job *job = arg;
    const PbStatFileRequest *request = job->request;

    job->detailed = request->details;
    return reply_about(job, job->call.path, request->follow, err);
}

bool serve_stat_file(const PbStatFileRequest *request, PbFileInfo *response, GError **err)
{
    return RUN(stat_file, request, response, err);
}

/* What does not fit is taken back, so that no half of it stays. */
static bool append(const char *path, const PbTreeItem *item)
{
    g_auto(place) at = NO_PLACE;
    struct stat before;

    if (g_str_has_suffix(path, "/"))
        return errno = EISDIR, false;
    if (!place_find(&at, path, PLACE_MAKE))
        return false;
    scoped_fd int fd =
        open_followed(at.folder, at.name, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &before) < 0)
        return false;
    if (!S_ISREG(before.st_mode))
        return errno = ENOTSUP, false;
    if (item->permissions_case && fchmod(fd, item->mode) < 0)
        return false;
    if (write_all(fd, item->data.data, item->data.len))
        return true;
    int cause = errno;
    (void)!ftruncate(fd, before.st_size);
    return errno = cause, false;
}

static bool write_file(void *arg, GError **err)
{
    struct job *job = arg;
    const PbWriteFileRequest *request = job->request;
    const char *path = job->call.path;
    PbTreeItem item = PB_INIT(TreeItem);

    item.type = PB_FILE_TYPE_FILE;
    if (request->content_case)
        item.data = request->content_case == PB_WRITE_FILE_REQUEST_TEXT ? bytes_of(request->text)
                                                                        : request->data;
    item.permissions_case = request->permissions_case ? PB_TREE_ITEM_MODE : 0;
    item.mode = request->mode;
    job->detailed = request->n_attributes > 0;
    g_autoptr(tree_writer) writer =
        request->append ? NULL : tree_writer_new(path, "", TREE_TRUSTED);
    bool written = writer ? tree_write(writer, &(PbTreeItem *){ &item }, 1, err)
                          : append(path, &item) || fail_file(err, "append to", path);

    return written && attributes_set(path, ATTRIBUTES_OF(request), err) &&
           reply_about(job, path, true, err);
}

bool serve_write_file(const PbWriteFileRequest *request, PbFileInfo *response, GError **err)
{
    if (request->permissions_case && request->mode > ALLPERMS)
        return fail(err, CODE_INVALID_ARGUMENT, "mode: %u is over 4095, which is 07777",
                    request->mode);
    return check_given("path", request->path, err) &&
           attributes_check(ATTRIBUTES_OF(request), err) && RUN(write_file, request, response, err);
}

static int compare_infos(const void *a, const void *b)
{
    return strcmp((*(PbFileInfo *const *)a)->name, (*(PbFileInfo *const *)b)->name);
}

static bool list_files(void *arg, GError **err)
{
    struct job *job = arg;
    const PbListFilesRequest *request = job->request;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(pb_free);
    PbListFilesResponse page = PB_INIT(ListFilesResponse);
    g_autofree char *token = NULL;
    size_t bytes = 0;
    gint64 at = 0;

    job->detailed = request->details;
    if (*request->page_token &&
        !g_ascii_string_to_signed(request->page_token, 10, 0, INT64_MAX, &at, NULL))
        return fail(err, CODE_INVALID_ARGUMENT, "page_token: give the last page's, or none");
    int fd = open_followed(AT_FDCWD, job->call.path, O_RDONLY | O_DIRECTORY);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return fail_file(err, "list", job->call.path);
    seekdir(folder, at);
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder)); at = entry->d_off) {
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
            continue;
        if (bytes > PAGE_BYTES_MAX ||
            files->len == MIN(request->page_size ?: PAGE_FILES_MAX, PAGE_FILES_MAX)) {
            page.next_page_token = token = g_strdup_printf("%" PRId64, at);
            break;
        }
        g_autofree char *path = g_build_filename(job->call.path, entry->d_name, NULL);
        PbFileInfo *info = describe(job, fd, entry->d_name, path);
        if (!info && errno != ENOENT)
            break;
        if (info) {
            g_ptr_array_add(files, info);
            bytes += protobuf_c_message_get_packed_size(&info->base) + sizeof(uint32_t);
        }
    }
    if (errno && !token)
        return fail_file(err, "list", job->call.path);
    g_ptr_array_sort(files, compare_infos);
    page.files = (PbFileInfo **)files->pdata;
    page.n_files = files->len;
    job->reply = pb_copy(&page);
    return true;
}

bool serve_list_files(const PbListFilesRequest *request, PbListFilesResponse *response,
                      GError **err)
{
    return RUN(list_files, request, response, err);
}

static bool make_folder(void *arg, GError **err)
{
    struct job *job = arg;
    const PbMakeFolderRequest *request = job->request;

    job->detailed = request->details;
    if (request->exclusive && g_file_test(job->call.path, G_FILE_TEST_IS_DIR))
        return errno = EEXIST, fail_file(err, "make the folder", job->call.path);
    scoped_fd int fd = make_folders(open_followed, AT_FDCWD, job->call.path);

    return (fd >= 0 && (job->reply = describe(job, fd, "", job->call.path))) ||
           fail_file(err, "make the folder", job->call.path);
}

bool serve_make_folder(const PbMakeFolderRequest *request, PbFileInfo *response, GError **err)
{
    return check_given("path", request->path, err) && RUN(make_folder, request, response, err);
}

static bool move_file(void *arg, GError **err)
{
    struct job *job = arg;
    const PbMoveFileRequest *request = job->request;
    g_auto(place) from = NO_PLACE;
    g_auto(place) to = NO_PLACE;
    struct stat status;

    job->detailed = request->details;
    if (!place_find(&from, job->call.path, 0) ||
        fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return fail_file(err, "move", job->call.path);
    if (place_find(&to, job->destination, PLACE_MAKE) &&
        renameat2(from.folder, from.name, to.folder, to.name,
                  request->replace ? 0 : RENAME_NOREPLACE) == 0)
        return reply_about(job, job->destination, false, err);
    g_autofree char *both = g_strconcat(job->call.path, " to ", job->destination, NULL);
    return fail_file(err, "move", both);
}

bool serve_move_file(const PbMoveFileRequest *request, PbFileInfo *response, GError **err)
{
    g_autofree char *destination = absolute_path("destination", request->destination, err);

    return destination && check_given("path", request->path, err) &&
           check_given("destination", request->destination, err) &&
           run(&(struct job){ .request = request, .destination = destination }, request->user,
               request->path, move_file, response, err);
}

/* Sets errno on failure. */
static bool remove_entry(int parent, const char *name, int levels)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    scoped_fd int folder = levels ? open_beneath(parent, name, O_PATH | O_DIRECTORY) : -1;
    g_autoptr(GPtrArray) names = folder < 0 ? NULL : folder_names(folder);
    for (unsigned i = 0; names && i < names->len; i++)
        if (!remove_entry(folder, names->pdata[i], levels - 1))
            return false;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool remove_file(void *arg, GError **err)
{
    struct job *job = arg;
    const PbRemoveFileRequest *request = job->request;
    g_auto(place) at = NO_PLACE;

    if (!place_find(&at, job->call.path, 0) ||
        !(job->reply = describe(job, at.folder, at.name, job->call.path)))
        return fail_file(err, "remove", job->call.path);
    if (g_str_equal(at.name, ".") || g_str_equal(at.name, ".."))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "path: \"/\", \".\" and \"..\" are never removed; give the folder's own name");
    return remove_entry(at.folder, at.name, request->recursive ? PATH_MAX / 2 : 0) ||
           fail_file(err, "remove", job->call.path);
}

bool serve_remove_file(const PbRemoveFileRequest *request, PbFileInfo *response, GError **err)
{
    return check_given("path", request->path, err) && RUN(remove_file, request, response, err);
}
