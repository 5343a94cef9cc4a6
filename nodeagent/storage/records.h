/* The node's database. Each change is on the disk when its call returns. All of it blocks. */
#pragma once

#include "common/base/method.h"

bool records_open(const char *path, GError **err);

/* Random, and made with the database. */
const char *records_store_id(void);

/* Ties the node to the first cluster that it meets, and refuses any other, or an older leader. */
bool records_follow(const char *cluster_id, uint64_t term, GError **err);

bool records_put_disk(const PbDiskRecord *record, GError **err);
bool records_delete_disk(const char *id, GError **err);

/* Of PbDiskRecord. */
GPtrArray *records_list_disks(GError **err);
