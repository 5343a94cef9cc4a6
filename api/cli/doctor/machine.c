/* What any of a cluster's machines needs: room, the right time, and certificates that are in date.
 */
#include <sys/statvfs.h>
#include <sys/timex.h>

#include "api/cli/doctor/findings.h"
#include "api/cli/views/describe.h"
#include "common/pki/certificate.h"
#include "common/pki/pem.h"

#define DISK_MIN_MIB 2048
#define CLOCK_REMEDY "turn on time synchronisation, as with `sudo timedatectl set-ntp true`"

void check_disk(struct findings *all, const char *name, const char *wanted, const char *remedy)
{
    g_autofree char *folder = g_canonicalize_filename(wanted, NULL);
    struct statvfs disk = { 0 };

    /* It may not exist yet. */
    while (statvfs(folder, &disk) < 0 && !g_str_equal(folder, "/")) {
        g_autofree char *inner = folder;

        folder = g_path_get_dirname(inner);
    }
    uint64_t free_mib = (uint64_t)disk.f_bavail * disk.f_frsize >> 20;

    if (free_mib < DISK_MIN_MIB)
        found(all, name, VERDICT_FAILED, "only %s is free in %s; free some, or %s",
              describe_size(free_mib), folder, remedy);
    else
        found(all, name, VERDICT_OK, "%s free in %s", describe_size(free_mib & ~1023UL), folder);
}

void check_clock(struct findings *all)
{
    struct timex clock = { 0 };
    int state = adjtimex(&clock);

    if (state < 0 || state == TIME_ERROR)
        found(all, "clock", VERDICT_WARNING,
              "nothing is known to keep it right, and a fleet's must agree to within 30 "
              "s; " CLOCK_REMEDY);
    else
        found(all, "clock", VERDICT_OK, "synchronised, to within %ld ms", clock.maxerror / 1000);
}

static const char *time_of(int64_t seconds)
{
    PbTimestamp stamp = PB_INIT(Timestamp);

    stamp.seconds = seconds;
    g_autofree char *text = describe_time(&stamp, "");

    return cell("%s", text);
}

void check_certificate(struct findings *all, const char *name, const char *folder,
                       const char *remedy)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(identity) own = identity_load(folder, &error);

    if (!own) {
        found(all, name, VERDICT_FAILED, "%s; %s", error->message, remedy);
        return;
    }
    g_autoptr(X509) certificate = pem_read_certificate(own->certificate, NULL);
    g_autoptr(X509) ca = pem_read_certificate(own->ca, NULL);
    struct lifespan life = identity_lifespan(own);
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;
    int64_t made = life.made_ms / 1000, ends = life.ends_ms / 1000;

    if (X509_verify(certificate, X509_get0_pubkey(ca)) != 1)
        found(all, name, VERDICT_FAILED, "%s has a ca.crt that did not sign its tls.crt; %s",
              folder, remedy);
    else if (now < made - (int64_t)BACKDATED_SECONDS)
        found(all, name, VERDICT_FAILED, "it was made at %s, so the clock is behind; " CLOCK_REMEDY,
              time_of(made));
    else if (now > ends)
        found(all, name, VERDICT_FAILED, "it ran out at %s; check the clock, and %s", time_of(ends),
              remedy);
    else if (now > made + (ends - made) / 2)
        found(all, name, VERDICT_WARNING,
              "it runs out at %s, and has not been renewed; the program's log says why",
              time_of(ends));
    else
        found(all, name, VERDICT_OK, "good until %s", time_of(ends));
}
