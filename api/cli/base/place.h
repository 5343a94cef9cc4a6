/* Names a place on this machine, so that the server learns neither the place nor the machine. */
#pragma once

/* In hex. */
char *place_digest(const char *place);
