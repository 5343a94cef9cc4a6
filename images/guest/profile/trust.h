/* Makes programs trust the authorities that the node gives, beside the template's own roots. */
#pragma once

/* Takes a command's variables, and gives them with the placeholders and the bundle's path. */
char **trust_extend_env(char **env);

/* Takes back all that was given. The node gives what still holds before it lets a process run. */
void trust_withdraw(void);
