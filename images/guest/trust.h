/* Makes programs trust the authorities that the node gives, beside the template's own roots. */
#pragma once

/* Takes a command's variables, and gives them with the placeholders and the bundle's path. */
char **trust_extend_env(char **env);

/* Takes back what an earlier boot or sandbox was given. The node gives anew what still holds. */
void trust_withdraw(void);
