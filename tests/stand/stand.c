/*
 * A node's namespace, firewall and gateway with no guests, so that a plain program can take a
 * guest's place. It reads GatewayOrders, and writes "done MICROSECONDS [FAILURE]" for each and
 * "event EGRESS_EVENT" for each event: one to a line, with messages in base64.
 */
#include <stdio.h>
#include <sys/resource.h>

#include "common/loop/fiber.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/gateway.h"
#include "nodeagent/network/namespace.h"
#include "nodeagent/network/tap.h"

static void print_event(const PbEgressEvent *event)
{
    g_autoptr(GBytes) packed = pb_pack(event);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    printf("event %s\n", text);
}

static bool read_line(void *line, GError **err)
{
    return getline(line, &(size_t){ 0 }, stdin) > 0;
}

static bool make_tap(const PbGatewayOrder *order, GError **err)
{
    if (order->order_case != PB_GATEWAY_ORDER_SLOT || slot_is_held((int)order->slot->number))
        return true;
    slot_hold((int)order->slot->number);
    return tap_create((int)order->slot->number, err);
}

static void carry_out(const PbGatewayOrder *order)
{
    g_autoptr(GError) failure = NULL;
    int64_t started = g_get_monotonic_time();

    if (order->order_case == PB_GATEWAY_ORDER_CONFIG)
        gateway_configure(order->config, &failure);
    else
        gateway_apply((int)order->slot->number, order->slot->egress, &failure);
    printf("done %" G_GINT64_FORMAT " %s\n", g_get_monotonic_time() - started,
           failure ? failure->message : "");
}

static bool serve(GError **err)
{
    if (!taps_recover(err) || !gateway_start(print_event, err))
        return false;
    for (;;) {
        g_autofree char *line = NULL;
        size_t size;

        if (!fiber_offload(read_line, &line, NULL))
            return true;
        const void *data = g_base64_decode_inplace(line, &size);
        g_autoptr(GBytes) packed = g_bytes_new_static(data, size);
        g_autoptr(PbGatewayOrder) order = pb_unpack(PB_TYPE(GatewayOrder), packed, err);
        if (!order || !make_tap(order, err))
            return false;
        carry_out(order);
    }
}

static int run(void *id)
{
    g_autoptr(GError) error = NULL;

    if (slots_open(id, &error) && namespace_open(id, &error)) {
        serve(&error);
        namespace_remove();
    }
    slots_close();
    if (error)
        (void)fprintf(stderr, "gateway-stand: %s\n", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct rlimit files;

    if (argc != 2) {
        (void)fputs("usage: gateway-stand ID\n", stderr);
        return EXIT_FAILURE;
    }
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    return fiber_main(run, argv[1]);
}
