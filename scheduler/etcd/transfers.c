#include "scheduler/etcd/transfers.h"

struct watched {
    uv_poll_t poll;
    curl_socket_t fd;
};

static void advance(struct transfers *self, curl_socket_t fd, int events)
{
    int count;

    curl_multi_socket_action(self->multi, fd, events, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(self->multi, &count));) {
        struct transfer *transfer = NULL;

        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, (char **)&transfer);
        transfer->done = true;
        if (news->data.result == CURLE_OK)
            *transfer->error = '\0';
        else if (!*transfer->error)
            g_strlcpy(transfer->error, curl_easy_strerror(news->data.result), CURL_ERROR_SIZE);
    }
    waitq_wake(&self->changed);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    advance(poll->data, ((struct watched *)poll)->fd,
            (status < 0 ? CURL_CSELECT_ERR : 0) | (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void free_closed(uv_handle_t *poll)
{
    g_free(poll);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *arg, void *known)
{
    struct transfers *self = arg;
    struct watched *watched = known;

    if (what == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)watched, free_closed);
        return 0;
    }
    if (!watched) {
        watched = g_new(struct watched, 1);
        uv_poll_init_socket(loop_get(), &watched->poll, fd);
        watched->poll.data = self;
        watched->fd = fd;
        curl_multi_assign(self->multi, fd, watched);
    }
    uv_poll_start(&watched->poll,
                  (what & CURL_POLL_IN ? UV_READABLE : 0) |
                      (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_ready);
    return 0;
}

static void on_timer(uv_timer_t *timer)
{
    advance(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long ms, void *arg)
{
    struct transfers *self = arg;

    if (ms < 0)
        return uv_timer_stop(&self->timer);
    return uv_timer_start(&self->timer, on_timer, ms, 0);
}

void transfers_init(struct transfers *self)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *self = (struct transfers){ .multi = curl_multi_init() };
    uv_timer_init(loop_get(), &self->timer);
    self->timer.data = self;
    curl_multi_setopt(self->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    curl_multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(self->multi, CURLMOPT_SOCKETDATA, self);
    curl_multi_setopt(self->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(self->multi, CURLMOPT_TIMERDATA, self);
}

static size_t on_data(char *data, size_t one, size_t size, void *response)
{
    g_string_append_len(response, data, (gssize)size);
    return size;
}

void transfer_start(struct transfers *self, struct transfer *transfer, CURL *easy)
{
    *transfer = (struct transfer){ easy, g_string_new(NULL) };
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer->response);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_multi_add_handle(self->multi, easy);
}

const char *transfer_header(const struct transfer *transfer, const char *name)
{
    struct curl_header *found;

    if (curl_easy_header(transfer->easy, name, 0, CURLH_HEADER | CURLH_TRAILER, -1, &found))
        return "";
    return found->value;
}

void transfer_clear(struct transfers *self, struct transfer *transfer)
{
    curl_easy_setopt(transfer->easy, CURLOPT_FORBID_REUSE, (long)!transfer->done);
    curl_multi_remove_handle(self->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    g_string_free(transfer->response, TRUE);
}
