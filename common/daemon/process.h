/* The metrics that every program has, under Prometheus's usual names. */
#pragma once

void process_metrics_start(void);
