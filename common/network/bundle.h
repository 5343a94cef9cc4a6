/* Bundles: words such as `pypi` that stand for the hosts of a registry. */
#pragma once

#include "common/base/method.h"

#define BUNDLE_NAMES "pypi, npm, cargo, go, debian and github"

bool is_bundle(const char *word);

struct word_list {
    char *const *words;
    size_t count;
};

#define WORDS_OF(message, field) ((struct word_list){ (message)->field, (message)->n_##field })

/* Where hosts come from, beside the public ones. A template's are a stranger's text. */
struct bundle_sources {
    const PbClusterNetwork *cluster;
    struct word_list npm_hosts, apt_hosts;
    bool denying; /* so a mirror does not take the public hosts' place */
};

/* Adds new canonical entries: the bundle's hosts, or the word itself if it is not a bundle. */
void bundle_expand(const char *word, const struct bundle_sources *sources, GPtrArray *entries);

/* Fails with INVALID_ARGUMENT. */
bool mirror_check(const PbMirror *mirror, GError **err);

/* NAME=VALUE for each variable that points tools at these mirrors. A bundle's first one counts. */
GStrv mirror_variables(PbMirror *const *mirrors, size_t count);
