#include "api/calls/replies.h"

double seconds_of(const PbTimestamp *time)
{
    return time ? (double)time->seconds + time->nanos / 1e9 : 0;
}

int64_t microseconds_of(const PbTimestamp *time)
{
    return time ? time->seconds * G_USEC_PER_SEC + time->nanos / 1000 : 0;
}

bool sandbox_is_over(const PbSandbox *sandbox)
{
    return sandbox->state == PB_SANDBOX_STATE_LOST || sandbox->state == PB_SANDBOX_STATE_EXPIRED;
}

char *label_of(const PbSandbox *sandbox, const char *key)
{
    for (size_t i = 0; i < sandbox->n_labels; i++)
        if (g_str_equal(sandbox->labels[i]->key, key))
            return sandbox->labels[i]->value;
    return NULL;
}

const PbProcess *process_tagged(const PbListProcessesResponse *list, const char *tag)
{
    for (size_t i = list ? list->n_processes : 0; i-- > 0;)
        if (g_str_equal(list->processes[i]->tag, tag))
            return list->processes[i];
    return NULL;
}
