#include "common/base/language.h"

#include <glib.h>

#define FD G_STRINGIFY(CODE_FD)

/* Not as a script's path: imports would then be looked for beside it, and not in the workdir. */
static const struct language languages[] = {
    { "python", { "python3", "-c", "exec(compile(open(" FD ", 'rb').read(), '<code>', 'exec'))" } },
    { "shell", { "/bin/sh", "/dev/fd/" FD } },
    { "node",
      { "node", "-e",
        "process.mainModule = module;"
        "module._compile(fs.readFileSync(" FD ", 'utf8').replace(/^\\ufeff/, ''),"
        " path.resolve('[code]'))" } },
};

const struct language *language_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (g_ascii_strcasecmp(name, languages[i].name) == 0)
            return &languages[i];
    return NULL;
}
