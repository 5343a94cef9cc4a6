#include "nodeagent/gateway/news.h"

#define BACKLOG_MAX 20000

static GQueue outbox;
static struct waitq posted;

/* One question is out at a time, and its answer serves all who were waiting when it was put. */
static struct {
    uint64_t asked;
    uint64_t answered;
    PbOwnPorts *last;
    struct waitq heard;
} ports;

static void post(const PbGatewayNews *news)
{
    g_queue_push_tail(&outbox, pb_pack(news));
    waitq_wake(&posted);
}

void news_send(stream *call)
{
    while (outbox.head || waitq_wait(&posted, NULL)) {
        g_autoptr(GBytes) news = g_queue_pop_head(&outbox);

        if (news && !stream_send(call, news, NULL))
            return;
    }
}

void news_event(const PbEgressEvent *event)
{
    PbGatewayNews news = PB_INIT(GatewayNews);

    news.news_case = PB_GATEWAY_NEWS_EVENT;
    news.event = (PbEgressEvent *)event;
    if (outbox.length < BACKLOG_MAX)
        post(&news);
}

void news_done(const GError *failure)
{
    PbGatewayNews news = PB_INIT(GatewayNews);

    news.news_case = PB_GATEWAY_NEWS_DONE;
    news.done = failure ? failure->message : "";
    post(&news);
}

bool news_ask_is_own_port(uint16_t port)
{
    PbGatewayNews news = PB_INIT(GatewayNews);

    news.news_case = PB_GATEWAY_NEWS_WANTS_PORTS;
    news.wants_ports = true;
    for (uint64_t wanted = ports.asked + 1; ports.answered < wanted;) {
        if (ports.asked == ports.answered) {
            ports.asked++;
            post(&news);
        }
        if (!waitq_wait(&ports.heard, NULL))
            return true;
    }
    for (size_t i = 0; i < ports.last->n_ports; i++)
        if (ports.last->ports[i] == port)
            return true;
    return ports.last->n_ports == 0;
}

void news_hear_ports(const PbOwnPorts *heard)
{
    pb_free(ports.last);
    ports.last = pb_copy(heard);
    ports.answered = ports.asked;
    waitq_wake(&ports.heard);
}
