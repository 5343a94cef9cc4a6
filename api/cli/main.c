/* paddock: the command line for tenants and operators. */
#include "api/cli/base/print.h"
#include "api/cli/base/stdio.h"
#include "api/cli/options/command.h"
#include "common/loop/fiber.h"

static int run(void *argv)
{
    g_autoptr(GError) error = NULL;
    int status = 0;

    if (command_dispatch(argv, &status, &error) && print_flush(&error))
        return status;
    if (stdio_reader_left(error))
        return EXIT_SIGNAL(SIGPIPE);
    say("%s", error->message);
    return EXIT_PADDOCK;
}

int main(int argc, char **argv)
{
    stdio_init();
    return fiber_main(run, argv);
}
