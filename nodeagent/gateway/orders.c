#include "nodeagent/gateway/orders.h"

#include "nodeagent/gateway/arrivals.h"
#include "nodeagent/gateway/flow.h"
#include "nodeagent/gateway/news.h"
#include "nodeagent/gateway/settings.h"

static bool configure(const PbGatewayConfig *config, GError **err)
{
    bool ok = settings_change(config, err);
    guest **slot;

    for (uint32_t number = 0; (slot = guest_slot(number)); number++)
        if (*slot)
            flows_judge_again(*slot, false);
    return ok;
}

static void vacate(guest **slot)
{
    if (*slot)
        flows_judge_again(*slot, true);
    g_clear_pointer(slot, guest_unref);
}

static bool apply(PbGatewaySlot *order, GError **err)
{
    guest **slot = guest_slot(order->number);

    if (!slot)
        return fail(err, CODE_INVALID_ARGUMENT, "there is no slot %u", order->number);
    if (!*slot || !order->egress ||
        !g_str_equal(order->egress->sandbox, (*slot)->egress->sandbox)) {
        arrivals_drain();
        vacate(slot);
    }
    if (!order->egress)
        return true;
    if (!*slot)
        *slot = guest_new();
    if (!guest_update(*slot, g_steal_pointer(&order->egress), err)) {
        vacate(slot);
        return false;
    }
    flows_judge_again(*slot, false);
    return true;
}

static void send_news(void *call)
{
    news_send(call);
}

bool orders_serve(const struct method *method, stream *call, GError **err)
{
    g_autoptr(fiber) sender = fiber_spawn(send_news, call);

    for (;;) {
        g_autoptr(PbGatewayOrder) order = stream_expect(call, PB_TYPE(GatewayOrder), err);
        g_autoptr(GError) failure = NULL;

        if (!order)
            return false;
        if (order->order_case == PB_GATEWAY_ORDER_PORTS) {
            news_hear_ports(order->ports);
            continue;
        }
        if (order->order_case == PB_GATEWAY_ORDER_CONFIG)
            configure(order->config, &failure);
        else if (order->order_case == PB_GATEWAY_ORDER_SLOT)
            apply(order->slot, &failure);
        news_done(failure);
    }
}
