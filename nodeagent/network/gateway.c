#include "nodeagent/network/gateway.h"

#include "common/daemon/log.h"
#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"
#include "common/network/entry.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/firewall.h"
#include "nodeagent/network/gateway_process.h"

/* One that ends sooner than this is not replaced at once. */
#define RESTART_GAP_MS 1000

static struct slot {
    PbEgress *egress;   /* what is wanted; NULL if no sandbox has the slot */
    enum access access; /* what the firewall has */
    bool open;          /* the firewall or the gateway may be letting something through */
} slots[SLOT_COUNT];

static PbGatewayConfig *config;
static gateway_event_fn on_event;
/* NULL between processes: nothing passes then, and the next is told everything. */
static gateway_process *process;
/* Held while an order is out, and while `process` changes. */
static struct fiber_lock turn;

static struct metric restarts = { METRIC_COUNTER, "paddock_node_gateway_restarts_total",
                                  "Times that the gateway ended, which cuts every connection." };

static bool is_bare_name(const char *text)
{
    struct net_entry entry;

    return entry_parse(text, &entry, NULL) && *entry.name && !entry.port && !entry.all_ports;
}

static enum access access_for(const PbEgress *egress)
{
    if (egress && egress->mode == PB_NETWORK_MODE_FULL)
        return egress->capped ? ACCESS_TCP : ACCESS_FULL;
    if (!egress || egress->mode != PB_NETWORK_MODE_ALLOWLIST)
        return egress && egress->n_companions ? ACCESS_NAMES : ACCESS_NONE;
    for (size_t i = 0; i < egress->n_allow; i++)
        if (!is_bare_name(egress->allow[i]))
            return ACCESS_TCP;
    return ACCESS_NAMES;
}

static bool send_config(const PbGatewayConfig *wanted, GError **err)
{
    PbGatewayOrder order = PB_INIT(GatewayOrder);

    order.order_case = PB_GATEWAY_ORDER_CONFIG;
    order.config = (PbGatewayConfig *)wanted;
    return !process || gateway_process_order(process, &order, err);
}

static bool send_slot(int number, GError **err)
{
    PbGatewayOrder order = PB_INIT(GatewayOrder);
    PbGatewaySlot slot = PB_INIT(GatewaySlot);

    slot.number = number;
    slot.egress = slots[number].egress;
    order.order_case = PB_GATEWAY_ORDER_SLOT;
    order.slot = &slot;
    return !process || gateway_process_order(process, &order, err);
}

struct change {
    struct tap tap;
    enum access from;
    enum access to;
};

static bool change_firewall(void *arg, GError **err)
{
    const struct change *change = arg;

    return firewall_change(&change->tap, change->from, change->to, err);
}

/* The gateway goes first, so that no packet reaches it under an earlier sandbox's policy. */
static bool settle(int number, GError **err)
{
    struct slot *slot = &slots[number];
    struct change change = { tap_of(number), slot->access, access_for(slot->egress) };

    if (!send_slot(number, err) ||
        (change.from != change.to && !fiber_offload(change_firewall, &change, err)))
        return false;
    slot->access = change.to;
    slot->open = change.to != ACCESS_NONE || access_for(slot->egress) != ACCESS_NONE;
    return true;
}

static bool settle_or_shut(int number, GError **err)
{
    if (settle(number, err))
        return true;
    g_clear_pointer(&slots[number].egress, pb_free);
    settle(number, NULL);
    return false;
}

static bool settle_in_turn(int number, GError **err)
{
    /* A caller that gives up must not leave a change half made. */
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);

    fiber_lock(&turn, NULL);
    bool ok = settle_or_shut(number, err);
    fiber_unlock(&turn);
    return ok;
}

static void settle_later(void *slot)
{
    g_autoptr(GError) error = NULL;

    if (!settle_in_turn((int)((struct slot *)slot - slots), &error))
        log_error("%s", error->message);
}

bool gateway_apply(int slot, const PbEgress *egress, GError **err)
{
    pb_free(slots[slot].egress);
    slots[slot].egress = pb_copy(egress);
    slots[slot].open |= access_for(egress) != ACCESS_NONE;
    if (slots[slot].open)
        return settle_in_turn(slot, err);
    fiber_go(settle_later, &slots[slot]);
    return true;
}

void gateway_clear(int slot)
{
    if (!slots[slot].egress)
        return;
    g_clear_pointer(&slots[slot].egress, pb_free);
    fiber_go(settle_later, &slots[slot]);
}

bool gateway_configure(const PbGatewayConfig *wanted, GError **err)
{
    g_auto(fiber_scope) shield = fiber_shield(NO_DEADLINE);

    pb_free(config);
    config = pb_copy(wanted);
    fiber_lock(&turn, NULL);
    bool ok = send_config(config, err);
    fiber_unlock(&turn);
    return ok;
}

static void tell_everything(void)
{
    g_autoptr(GError) error = NULL;

    if (config && !send_config(config, &error))
        log_error("%s", error->message);
    for (int number = 0; number < SLOT_COUNT; number++) {
        g_clear_error(&error);
        if (slots[number].egress && !settle_or_shut(number, &error))
            log_error("%s", error->message);
    }
}

static bool replace_process(GError **err)
{
    fiber_lock(&turn, NULL);
    gateway_process_free(process);
    process = gateway_process_start(on_event, err);
    if (process)
        tell_everything();
    fiber_unlock(&turn);
    return process != NULL;
}

static void keep_running(void *unused)
{
    for (int64_t replaced = 0;; replaced = now_ms()) {
        g_autoptr(GError) error = NULL;

        if (process) {
            gateway_process_wait(process);
            metric_add(&restarts, 1);
        }
        fiber_sleep(replaced + RESTART_GAP_MS - now_ms(), NULL);
        if (!replace_process(&error))
            log_error("%s", error->message);
    }
}

bool gateway_start(gateway_event_fn listener, GError **err)
{
    on_event = listener;
    metric_add(&restarts, 0);
    if (!replace_process(err))
        return false;
    fiber_go(keep_running, NULL);
    return true;
}
