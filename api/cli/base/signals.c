#include "api/cli/base/signals.h"

static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
static uv_signal_t handles[G_N_ELEMENTS(numbers)];

void signals_catch(uv_signal_cb handler)
{
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction inherited;

        if (!handles[i].loop)
            uv_signal_init(loop_get(), &handles[i]);
        sigaction(numbers[i], NULL, &inherited);
        if (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
            uv_signal_start(&handles[i], handler, numbers[i]);
    }
}

void signals_release(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        uv_signal_stop(&handles[i]);
}
