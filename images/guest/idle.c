#include "images/guest/idle.h"

#include <sys/io.h>
#include <sys/wait.h>

#include "images/guest/base/handlers.h"

/* The Intel 8254's ports, and its word for "counter 0 takes two bytes, and runs out once". */
#define TIMER_COUNTER 0x40
#define TIMER_CONTROL 0x43
#define TIMER_PORTS 4
#define TIMER_ONE_SHOT 0x30

void idle_stop_timer(void)
{
    if (ioperm(TIMER_COUNTER, TIMER_PORTS, 1) < 0)
        return;
    outb(TIMER_ONE_SHOT, TIMER_CONTROL);
    outb(0, TIMER_COUNTER);
    outb(0, TIMER_COUNTER);
    /* Commands would inherit it. */
    ioperm(TIMER_COUNTER, TIMER_PORTS, 0);
}

/* Every process descends from this one, and an orphan becomes its child. */
bool serve_check_vacant(const PbNothing *request, PbNothing *response, GError **err)
{
    return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 ||
           fail(err, CODE_FAILED_PRECONDITION, "processes are running");
}
