#include "tests/unit/etcd/server.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "scheduler/etcd/keys.h"
#include "tests/unit/ports.h"

struct server server;

static void die_with_parent(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

GPid child_start(char **argv, GSpawnFlags flags)
{
    GPid pid;

    assert_true(g_spawn_async(server.folder, argv, NULL,
                              flags | G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                              die_with_parent, NULL, &pid, NULL));
    return pid;
}

int child_end(GPid pid, int signal)
{
    int status = 0;

    assert_int_equal(kill(pid, signal), 0);
    eventually(waitpid(pid, &status, WNOHANG) == pid);
    return status;
}

PbEtcdPage *etcd_read(struct etcd *client, const char *key, int64_t revision, GError **err)
{
    PbEtcdRange range = PB_INIT(EtcdRange);

    range.key = (char *)key;
    range.revision = revision;
    return etcd_call(client, ETCD_RANGE, &range, 30000, err);
}

static bool is_answering(void)
{
    g_autoptr(PbEtcdPage) reply = etcd_read(server.client, "x", 0, NULL);

    return reply != NULL;
}

void server_start(void)
{
    g_autofree char *line = g_strdup_printf(
        "etcd --data-dir data --listen-client-urls %s --advertise-client-urls %s "
        "--listen-peer-urls %s --initial-advertise-peer-urls %s --initial-cluster default=%s "
        "--client-cert-auth --trusted-ca-file etcd/ca.crt --cert-file etcd/tls.crt "
        "--key-file etcd/tls.key --heartbeat-interval 20 --election-timeout 100",
        server.url, server.url, server.peer_url, server.peer_url, server.peer_url);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);

    server.pid = child_start(argv, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL);
    eventually(is_answering());
}

void server_kill(void)
{
    child_end(server.pid, SIGKILL);
    server.pid = 0;
}

void server_call(enum etcd_method method, const void *request)
{
    g_autoptr(GError) error = NULL;

    pb_free(etcd_call(server.client, method, request, 30000, &error));
    assert_no_error(error);
}

char *server_get(const char *key)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbEtcdPage) page = etcd_read(server.client, key, 0, &error);
    const ProtobufCBinaryData *value = &etcd_first_pair(page)->value;

    assert_no_error(error);
    return g_strndup((const char *)value->data, value->len);
}

static identity *issue_into(const char *subfolder, const char *name)
{
    g_autofree char *path = g_build_filename(server.folder, subfolder, NULL);
    identity *issued =
        identity_issue(server.authority, name, (const char *[]){ "127.0.0.1", NULL }, NULL);

    assert_true(identity_save(issued, path, NULL));
    return issued;
}

int server_setup(void **state)
{
    static const char *urls[2];

    if (!server.folder) {
        server.folder = g_dir_make_tmp("paddock-etcd-XXXXXX", NULL);
        urls[0] = server.url = g_strdup_printf("https://127.0.0.1:%d", free_port());
        server.peer_url = g_strdup_printf("http://127.0.0.1:%d", free_port());
        server.authority = identity_new_authority("etcd authority", NULL);
        identity_free(issue_into("etcd", ETCD_IDENTITY));
        server.client_identity = issue_into("etcd-client", SCHEDULER_IDENTITY);
        server.client = etcd_new(urls, server.client_identity, NULL);
    }
    if (!server.pid)
        server_start();
    return 0;
}

int server_teardown(void **state)
{
    PbEtcdDelete all = PB_INIT(EtcdDelete);
    PbEtcdOperation remove = PB_INIT(EtcdOperation);
    PbEtcdTransaction request = PB_INIT(EtcdTransaction);

    all.key = ROOT_PREFIX;
    all.range_end = ROOT_END;
    remove.remove = &all;
    request.n_success = 1;
    request.success = (PbEtcdOperation *[]){ &remove };
    server_call(ETCD_TRANSACT, &request);
    return 0;
}

int run_tests_with_server(const struct CMUnitTest *tests, size_t count)
{
    int status = run_tests_in_fiber(tests, count);

    if (server.pid) {
        kill(server.pid, SIGKILL);
        waitpid(server.pid, NULL, 0);
    }
    g_spawn_sync(NULL, (char *[]){ "/bin/rm", "-r", server.folder, NULL }, NULL, 0, NULL, NULL,
                 NULL, NULL, NULL, NULL);
    return status;
}
