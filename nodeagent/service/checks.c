#include "nodeagent/service/checks.h"

#include <sched.h>
#include <stdio.h>

#include "common/base/machine_kind.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/host/view.h"
#include "nodeagent/network/firewall.h"
#include "nodeagent/storage/records.h"

#define DATABASE PRIVATE_DIR "/node.db"

bool firewall_try(GError **err)
{
    return (unshare(CLONE_NEWNET) == 0 || fail_errno(err, "make a network namespace")) &&
           firewall_install(err);
}

static void print_if_stranded(const PbDiskRecord *record, const char *series)
{
    const PbPlacement *placement = record->placement;
    g_autoptr(PbGuestNote) note = note_read(record->id);
    const PbMachineKind *running = note && note->memory ? note->memory->machine : NULL;
    const PbMachineKind *needs = record->pause ? record->pause->machine : running;

    if (placement && !placement->ephemeral && needs && !g_str_equal(needs->qemu, series))
        printf("tenant %s: %s is %s under QEMU %s\n", placement->tenant,
               *placement->name ? placement->name : placement->id,
               record->dozing  ? "dozing"
               : record->pause ? "paused"
                               : "running",
               needs->qemu);
}

bool stranded_print(const char *state, const char *images, const char *qemu, GError **err)
{
    g_autofree char *series = qemu_series_of(qemu, err);

    /* A node that has never run holds nothing. */
    if (!series || !g_file_test(state, G_FILE_TEST_EXISTS))
        return series != NULL;
    if (!view_enter(state, images, err))
        return fail_within(err, "this needs root: ");
    if (!g_file_test(DATABASE, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GPtrArray) records = records_open(DATABASE, err) ? records_list_disks(err) : NULL;

    for (unsigned i = 0; records && i < records->len; i++)
        print_if_stranded(records->pdata[i], series);
    return records != NULL;
}
