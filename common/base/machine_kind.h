#pragma once

#include "common/base/method.h"

/* Fails with FAILED_PRECONDITION, saying what differs. Either may be NULL: no memory, no news. */
bool machine_can_load(const PbMachineKind *node, const PbMachineKind *memory, GError **err);

/* "10.1", from "10.1.2" or a Debian package's "1:10.1.2+ds-1". */
char *qemu_series_of(const char *version, GError **err);
