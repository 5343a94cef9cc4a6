/* Pauses sandboxes that have run no command for their idle timeout, and lets them doze sooner. */
#pragma once

#include <stdbool.h>

/* The timers start out held. */
void idle_start(void);

/* While tenants may be unable to reach their sandboxes. Afterwards every timer starts from zero. */
void idle_hold(bool held);
