/* inotify, for folders that are already open. */
#pragma once

#include <sys/inotify.h>

#include "common/base/error.h"

/* Non-blocking. -1 on failure. */
int notify_open(GError **err);

/* As inotify_add_watch. */
int notify_add(int notify, int folder, uint32_t mask);

/* Gives fn each event of one read; false if none was waiting. */
bool notify_read(int notify, void (*fn)(const struct inotify_event *event, void *arg), void *arg);
