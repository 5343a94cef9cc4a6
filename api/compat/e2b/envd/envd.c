#include "api/compat/e2b/envd/envd.h"

#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/envd/routes.h"
#include "common/http/body.h"

static const struct envd_method rpc_methods[] = {
    { "/process.Process/Start", envd_start, ENVD_SERVER_STREAM },
    { "/process.Process/Connect", envd_connect, ENVD_SERVER_STREAM },
    { "/process.Process/List", envd_list },
    { "/process.Process/SendInput", envd_send_input },
    { "/process.Process/StreamInput", envd_stream_input, ENVD_CLIENT_STREAM },
    { "/process.Process/CloseStdin", envd_close_stdin },
    { "/process.Process/SendSignal", envd_send_signal },
    { "/process.Process/Update", envd_update },
    { "/filesystem.Filesystem/Stat", envd_stat },
    { "/filesystem.Filesystem/MakeDir", envd_make_dir },
    { "/filesystem.Filesystem/Move", envd_move },
    { "/filesystem.Filesystem/ListDir", envd_list_dir },
    { "/filesystem.Filesystem/Remove", envd_remove },
    { "/filesystem.Filesystem/WatchDir", envd_watch_dir, ENVD_SERVER_STREAM },
    { "/filesystem.Filesystem/CreateWatcher", envd_create_watcher },
    { "/filesystem.Filesystem/GetWatcherEvents", envd_get_watcher_events },
    { "/filesystem.Filesystem/RemoveWatcher", envd_remove_watcher },
};

static bool serve_daemon(const struct e2b_visit *visit)
{
    const char *verb = http_header(visit->exchange, ":method");
    bool posts = g_str_equal(verb, "POST");

    for (size_t i = 0; posts && i < G_N_ELEMENTS(rpc_methods); i++) {
        if (http_path_is(visit->exchange, rpc_methods[i].path)) {
            envd_serve_rpc(visit, &rpc_methods[i]);
            return true;
        }
    }
    if (!http_path_is(visit->exchange, "/files") ||
        (!posts && !g_str_equal(verb, "GET") && !g_str_equal(verb, "HEAD")))
        return false;
    envd_serve_files(visit, posts ? envd_upload : envd_download);
    return true;
}

void envd_serve(const struct e2b_visit *visit)
{
    if (!(visit->port == E2B_INTERPRETER_PORT ? envd_serve_interpreter : serve_daemon)(visit))
        e2b_refuse(visit->exchange, 404, "Paddock does not have this route; see docs/e2b.md");
}
