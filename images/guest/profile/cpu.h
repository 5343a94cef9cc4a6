/* What libraries must be told about a CPU whose name misleads them. */
#pragma once

/* As g_environ_setenv. What is set already stays. */
char **cpu_extend_env(char **env);
