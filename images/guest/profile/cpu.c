#include "images/guest/profile/cpu.h"

#include <cpuid.h>
#include <glib.h>

#define FAMILY_BITS 0x0ff00f00
#define FAMILY_15 0x00000f00

/*
 * QEMU's portable model calls itself family 15, whatever it can do. OpenBLAS, and so numpy, takes
 * that for an Opteron, and dies on its 3DNow! instructions. No real one has SSE4.2.
 */
static const char *blas_core(void)
{
    unsigned signature = 0, unused;

    __get_cpuid(1, &signature, &unused, &unused, &unused);
    if ((signature & FAMILY_BITS) != FAMILY_15 || !__builtin_cpu_supports("sse4.2"))
        return "";
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "Haswell" : "Nehalem";
}

char **cpu_extend_env(char **env)
{
    static const char *core;

    core = core ?: blas_core();
    return *core ? g_environ_setenv(env, "OPENBLAS_CORETYPE", core, FALSE) : env;
}
