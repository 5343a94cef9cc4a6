#pragma once

#include "common/base/error.h"

/*
 * Forks, and returns in the child. The parent stays behind to reap QEMU processes the moment they
 * end, because libvirt takes a zombie for a living guest and polls it for seconds. It passes on
 * SIGTERM and SIGINT, and the two end together.
 */
bool reaper_start(GError **err);
