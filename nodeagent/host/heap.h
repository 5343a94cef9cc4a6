/* Gives the host back what the node has freed, such as the buffers that moved a saved state. */
#pragma once

/* Before any thread has allocated. */
void heap_bound(void);

void heap_start_trimming(void);
