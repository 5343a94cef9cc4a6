#include "nodeagent/gateway/events.h"

#include "common/loop/fiber.h"
#include "nodeagent/gateway/news.h"

/* For each sandbox and kind: 50 a second, after a first 500. */
#define EVENT_COST_MS 20
#define BURST_MS (500 * EVENT_COST_MS)
#define SUMMARY_DELAY_MS 1000

static void tell_untold(void *arg)
{
    g_autoptr(guest) owner = arg;

    fiber_sleep(SUMMARY_DELAY_MS, NULL);
    for (struct tally *tally = owner->tallies; tally < owner->tallies + TALLY_KINDS; tally++) {
        g_autoptr(PbEgressEvent) untold = g_steal_pointer(&tally->untold);

        if (untold)
            news_event(untold);
    }
}

void event_report(guest *owner, PbEgressEvent *event)
{
    enum tally_kind kind = event->allowed ? TALLY_ALLOWED : TALLY_REFUSED;
    struct tally *tally = &owner->tallies[event->allowed && *event->grant ? TALLY_GRANT : kind];
    int64_t now = now_ms();

    event->sandbox = owner->egress->sandbox;
    event->time_us = g_get_real_time();
    if (tally->paid_until_ms < now + BURST_MS) {
        tally->paid_until_ms = MAX(tally->paid_until_ms, now) + EVENT_COST_MS;
        news_event(event);
    } else if (tally->untold) {
        tally->untold->repeats++;
    } else {
        tally->untold = pb_copy(event);
        fiber_go(tell_untold, guest_ref(owner));
    }
}
