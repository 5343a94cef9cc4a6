/* Host names as guests write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NAME_SIZE 254

/*
 * Writes it in lower case with no final dot, or "" for an address. False for anything else, since
 * a server might read that as another name than we do.
 */
bool name_read(const char *text, size_t size, char name[static NAME_SIZE]);

/* The same for HOST[:PORT]. */
bool name_read_authority(const char *text, char name[static NAME_SIZE]);
