/* The scheduler takes back what it said: by Forget, or by being replaced. */
#pragma once

/* For a new link, before which a Forget may have been missed. */
void forget_everything(void);
