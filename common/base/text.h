/* Text as editors save it. */
#pragma once

/* It may start a file, and means nothing. */
#define BOM "\xef\xbb\xbf"
