/* What paddock-image has built: the guest kernel and the templates. */
#pragma once

#include "common/base/error.h"
#include "nodeagent/host/view.h"

/* A link for each name, to the build that it now stands for. */
#define TEMPLATE_NAMES_DIR IMAGES_DIR "/templates"

struct boot_files {
    char *kernel;
    char *initrd; /* this build's paddock-guest, and the kernel's modules */
    char *digest; /* of both */
};

struct template
{
    char *digest;
    char *root; /* the read-only file system */
    char *user;
    char *workdir;
    char **env;
    char *warm; /* a command whose programs every clone should have cached */
};

/* guest_archive is the cpio archive of paddock-guest. */
bool catalog_open(const char *guest_archive, GError **err);

const struct boot_files *catalog_boot_files(void);

/* Each name, to the digest that it now stands for. */
GHashTable *catalog_names(void);

/* Also finds one that has lost its name to a newer build. Lasts as long as the process. */
const struct template *catalog_find(const char *digest, GError **err);
