/* Prints the nanoseconds of one decision that tries every rule. Usage: bench-decide POLICY CODE */
#include <stdio.h>

#include "common/policy/decide.h"

#define ROUNDS 1000000

int main(int argc, char **argv)
{
    g_auto(charters) all = { 0 };

    if (argc != 3 || !charters_find("", argv[1], &all, NULL))
        return EXIT_FAILURE;
    int64_t began = g_get_monotonic_time();

    for (int i = 0; i < ROUNDS; i++) {
        struct facts facts = { 0 };

        facts_set_code(&facts, argv[2], "python", false, false);
        facts_set(&facts, FIELD_AGENT_ID, "worker");
        if (charters_decide(&all, &facts).rule)
            return EXIT_FAILURE;
    }
    printf("%.0f\n", (double)(g_get_monotonic_time() - began) * 1000 / ROUNDS);
    return EXIT_SUCCESS;
}
