/* Commands stand still while the guest's memory is captured, and in a copy until it is reclaimed.
 */
#pragma once

#include "common/base/error.h"

/* A child that entered a frozen cgroup would hang this process, which waits for its exec. */
bool hold_wait(GError **err);
