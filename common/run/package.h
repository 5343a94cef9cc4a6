/* The packages that a Run asks for: which manager each is for, and what may stand in a name. */
#pragma once

#include "common/base/method.h"

enum package_manager {
    PACKAGE_PIP,
    PACKAGE_NPM,
    PACKAGE_MANAGERS
};

/* They borrow from the request. A manager with nothing to install has NULL. */
typedef struct {
    GPtrArray *names[PACKAGE_MANAGERS];
} package_lists;

void package_lists_clear(package_lists *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(package_lists, package_lists_clear)

/* `usual` is for those that start with neither "pip:" nor "npm:". Fails with INVALID_ARGUMENT. */
bool packages_sort(const PbRunRequest *request, enum package_manager usual, package_lists *lists,
                   GError **err);

/* Refuses what no manager would take, before a sandbox is made for it. */
bool packages_check(const PbRunRequest *request, GError **err);
