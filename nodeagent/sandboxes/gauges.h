/* What the node holds, for Prometheus. */
#pragma once

void gauges_start(void);
