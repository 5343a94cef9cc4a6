/* Claim and Reclaim, which make a clone one sandbox's own. */
#include <fcntl.h>
#include <linux/random.h>
#include <sys/ioctl.h>

#include "common/base/fd.h"
#include "common/base/netif.h"
#include "images/guest/base/handlers.h"
#include "images/guest/boot/boot.h"
#include "images/guest/boot/furnish.h"
#include "images/guest/hardening/harden.h"
#include "images/guest/network/sever.h"
#include "images/guest/profile/profile.h"
#include "images/guest/profile/trust.h"

#define SEED_MAX 64

static struct {
    char *hostname;
    uint32_t address;
} claimed;

static bool set_clock(int64_t unix_nanos, GError **err)
{
    struct timespec now = { unix_nanos / 1000000000, unix_nanos % 1000000000 };

    return clock_settime(CLOCK_REALTIME, &now) == 0 || fail_errno(err, "set the clock");
}

static bool reseed(const ProtobufCBinaryData *seed, GError **err)
{
    struct {
        int bits;
        int size;
        uint8_t bytes[SEED_MAX];
    } entropy = { (int)seed->len * 8, (int)seed->len };
    scoped_fd int device = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

    if (!seed->len || seed->len > SEED_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "the seed must be 1 to %d bytes", SEED_MAX);
    memcpy(entropy.bytes, seed->data, seed->len);
    /* Adding alone would leave the generator on its old key for up to a minute. */
    if (device < 0 || ioctl(device, RNDADDENTROPY, &entropy) < 0 ||
        ioctl(device, RNDRESEEDCRNG) < 0)
        return fail_errno(err, "reseed the kernel's generator");
    return true;
}

/* In place: a pooled guest's placeholders are as long as the names that replace them. */
static bool rewrite(const char *path, const char *text, GError **err)
{
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    ssize_t size = (ssize_t)strlen(line);

    return (fd >= 0 && write(fd, line, size) == size) || fail_errno(err, "write %s", path);
}

static bool set_names(const PbClaimRequest *request, GError **err)
{
    if (sethostname(request->hostname, strlen(request->hostname)) < 0)
        return fail_errno(err, "set the host name");
    g_free(claimed.hostname);
    claimed.hostname = g_strdup(request->hostname);
    return rewrite(HOSTNAME_FILE, request->hostname, err) &&
           rewrite(MACHINE_ID_FILE, request->machine_id, err);
}

static bool set_address(uint32_t address, uint32_t gateway, GError **err)
{
    if (address == claimed.address)
        return true;
    /* The node carries no IPv6, and its solicitations would keep an idle guest awake. */
    if (!claimed.address &&
        !(sysctl_set("net/ipv6/conf/eth0/disable_ipv6", "1", err) && netif_up("lo", 0, err)))
        return false;
    if (!netif_up("eth0", address, err) || !netif_route_by(gateway, err))
        return false;
    claimed.address = address;
    return true;
}

static bool make_workdir(GError **err)
{
    return profile_make_folder(profile.workdir, err) || fail_within(err, "workdir: ");
}

bool serve_claim(const PbClaimRequest *request, PbNothing *response, GError **err)
{
    if (!set_clock(request->unix_nanos, err))
        return false;
    /* A node that has started again cannot know whether it was claimed. The rest is the tenant's.
     */
    if (request->used_disk && profile.workdir)
        return true;
    if (!reseed(&request->seed, err) || !set_names(request, err) ||
        !set_address(request->address, request->gateway, err))
        return false;
    profile_set(request);
    trust_withdraw();
    if (!request->used_disk && !(boot_grow_disk(request->disk_mib, err) &&
                                 furnish_for_user(request->user, err) && make_workdir(err)))
        return false;
    /* Nothing that a tenant left on its disk may keep the sandbox from starting. */
    if (request->used_disk)
        make_workdir(NULL);
    return !request->hardened || harden(request, err);
}

bool serve_reclaim(const PbClaimRequest *request, PbNothing *response, GError **err)
{
    if (!set_clock(request->unix_nanos, err) || !reseed(&request->seed, err))
        return false;
    sever_connections(claimed.address);
    if (request->address == claimed.address)
        sever_neighbour(request->gateway);
    trust_withdraw();
    /* A sandbox that is only resumed keeps what its tenant has made of its names. */
    if ((g_strcmp0(claimed.hostname, request->hostname) != 0 && !set_names(request, err)) ||
        !set_address(request->address, request->gateway, err))
        return false;
    bool moved = g_strcmp0(profile.workdir, request->workdir) != 0;
    profile_set(request);
    if (moved)
        make_workdir(NULL);
    return true;
}
