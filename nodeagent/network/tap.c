#include "nodeagent/network/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if_arp.h>
#include <netinet/ether.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include "common/base/fd.h"
#include "common/base/netif.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/network/firewall.h"
#include "nodeagent/network/gateway.h"
#include "nodeagent/network/layout.h"
#include "nodeagent/network/namespace.h"

#define NAME_PREFIX "tap"

struct tap tap_of(int slot)
{
    struct tap tap = { .guest_address = guest_address_of(slot) };

    tap.node_address = tap.guest_address - 1;
    g_snprintf(tap.name, sizeof tap.name, NAME_PREFIX "%d", slot);
    return tap;
}

struct persistence {
    const struct tap *tap;
    bool wanted;
    int cause;
};

/* A child that another thread forked would have the descriptor too, and keep the tap busy. */
static void *set_in_private(void *arg)
{
    struct persistence *job = arg;
    scoped_fd int fd = close_range(0, ~0U, CLOSE_RANGE_UNSHARE) < 0
                           ? -1
                           : open("/dev/net/tun", O_RDWR | O_CLOEXEC);
    struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR };

    g_strlcpy(request.ifr_name, job->tap->name, sizeof request.ifr_name);
    /* With no owner, any QEMU could attach to it while its own guest's is not running. */
    if (fd < 0 || ioctl(fd, TUNSETIFF, &request) < 0 || ioctl(fd, TUNSETOWNER, 0) < 0 ||
        ioctl(fd, TUNSETPERSIST, job->wanted) < 0)
        job->cause = errno;
    return NULL;
}

static bool set_persistent(const struct tap *tap, bool persistent)
{
    struct persistence job = { tap, persistent };

    g_thread_join(g_thread_new("tap", set_in_private, &job));
    errno = job.cause;
    return !job.cause;
}

/* Learnt entries are capped at 1,024 for the whole host, and a guest could leave one unanswered. */
static bool fix_neighbour(const struct tap *tap, GError **err)
{
    scoped_fd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in guest = { AF_INET, .sin_addr.s_addr = htonl(tap->guest_address) };
    struct arpreq request = { .arp_ha.sa_family = ARPHRD_ETHER, .arp_flags = ATF_COM | ATF_PERM };

    memcpy(&request.arp_pa, &guest, sizeof guest);
    ether_aton_r(GUEST_MAC, (struct ether_addr *)request.arp_ha.sa_data);
    g_strlcpy(request.arp_dev, tap->name, sizeof request.arp_dev);
    return ioctl(fd, SIOCSARP, &request) == 0 || fail_errno(err, "set the peer of %s", tap->name);
}

static bool create(void *arg, GError **err)
{
    const struct tap *tap = arg;

    if (!set_persistent(tap, true))
        return fail_errno(err, "make a tap with /dev/net/tun");
    return netif_up(tap->name, tap->node_address, err) && fix_neighbour(tap, err) &&
           firewall_add(tap, err);
}

bool tap_create(int slot, GError **err)
{
    struct tap tap = tap_of(slot);

    return namespace_offload(create, &tap, err);
}

static bool destroy(void *tap, GError **err)
{
    firewall_remove(tap);
    return set_persistent(tap, false);
}

void tap_remove(int slot)
{
    struct tap tap = tap_of(slot);

    gateway_clear(slot);
    namespace_offload(destroy, &tap, NULL);
}

static void remove_stale(void *arg)
{
    g_autoptr(GArray) slots = arg;

    for (unsigned i = 0; i < slots->len; i++) {
        tap_remove(g_array_index(slots, int, i));
        slot_release(g_array_index(slots, int, i));
    }
}

static bool survey(void *stale, GError **err)
{
    if (!firewall_install(err))
        return false;
    struct if_nameindex *all = if_nameindex();
    bool ok = all || fail_errno(err, "list the taps");

    for (const struct if_nameindex *one = all; ok && one->if_name; one++) {
        guint64 number;

        if (!g_str_has_prefix(one->if_name, NAME_PREFIX) ||
            !g_ascii_string_to_unsigned(one->if_name + strlen(NAME_PREFIX), 10, 0, SLOT_COUNT - 1,
                                        &number, NULL))
            continue;
        int slot = (int)number;
        struct tap tap = tap_of(slot);
        if (slot_is_held(slot)) {
            /* Without it, ARP does the same. */
            fix_neighbour(&tap, NULL);
            ok = firewall_add(&tap, err);
        } else {
            g_array_append_val(stale, slot);
        }
    }
    if (all)
        if_freenameindex(all);
    return ok;
}

bool taps_recover(GError **err)
{
    g_autoptr(GArray) stale = g_array_new(FALSE, FALSE, sizeof(int));

    if (!namespace_offload(survey, stale, err))
        return false;
    for (unsigned i = 0; i < stale->len; i++)
        slot_hold(g_array_index(stale, int, i));
    fiber_go(remove_stale, g_steal_pointer(&stale));
    return true;
}
