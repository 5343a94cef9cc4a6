/*
 * qcow2 files, by way of qemu-img. A QEMU that was broken into may have written any of them, so
 * qemu-img reads them as a guest's uid, and is told every file of a chain. These calls block; those
 * that take a uid belong in namespace_offload.
 */
#pragma once

#include "common/base/method.h"

#define QCOW_CLUSTER 65536

/* A new file that holds no cluster, for root alone. */
bool qcow_blank(const char *path, uint64_t size, GError **err);

/* Whether it is of that size, names no other file, and is no larger than it could need to be. */
bool qcow_check(int file, uint64_t size, GError **err);

/* Whether it is too short to hold a cluster. */
bool qcow_is_blank(int file);

/* Copies a raw file's data into a blank one. */
bool qcow_pack(uid_t uid, const char *raw, const char *blank, GError **err);

/* Writes the upper's clusters over the lower's. The uid must be able to write both. */
bool qcow_merge(uid_t uid, const char *lower, const char *upper, GError **err);

/* Writes what a chain shows to a raw file. The top comes first, and may be in use. */
bool qcow_flatten(uid_t uid, char *const *chain, const char *raw, GError **err);
