/*
 * A template of layers reaches its guest as one disk: a table, and then the layers end to end, the
 * lowest first. After its first line the table has "TYPE BYTES" for each, and then NULs.
 */
#pragma once

#define LAYERS_TABLE_START "paddock layers 1\n"
#define LAYERS_TABLE_SIZE 4096
