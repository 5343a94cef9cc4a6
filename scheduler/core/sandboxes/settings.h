/* Settings and timers: what is allowed, and the defaults. A NULL `over` or `asked` sets nothing. */
#pragma once

#include "scheduler/core/state.h"

extern const PbSettings no_settings;
extern const PbTimers no_timers;

/* What either sets, checked. Equal results pack equally. */
PbSettings *settings_overlay(const PbSettings *under, const PbSettings *over, GError **err);

/* With the tenant's defaults filled in, and then the built-in ones. */
PbSettings *settings_resolve(const struct tenant *tenant, const PbSettings *asked, GError **err);

/* Less whatever only spells out a built-in default. It borrows from its argument. */
PbSettings settings_without_defaults(const PbSettings *asked);

struct size settings_size(const PbSettings *resolved);

PbTimers timers_of(uint32_t idle_timeout_seconds, uint32_t max_lifetime_seconds);
PbTimers timers_overlay(PbTimers under, const PbTimers *over);
PbTimers timers_resolve(const struct tenant *tenant, const PbTimers *asked);

/* Each fails if something that was asked for differs, with a phrase such as "cpus 1, not 2". */
bool settings_match(const PbSettings *asked, const PbSettings *has, GError **err);
bool entries_match(const char *what, map asked, map has, GError **err);
bool timers_match(const PbTimers *asked, PbTimers has, GError **err);
