/* top: nodes, tasks and sandboxes, kept up to date on the terminal or printed once. */
#include <unistd.h>

#include "api/cli/base/signals.h"
#include "api/cli/base/stdio.h"
#include "api/cli/base/values.h"
#include "api/cli/options/command.h"
#include "api/cli/top/screen.h"

#define CTRL_C 3
#define ESCAPE 0x1b
#define INTERVAL_LEAST 0.1
#define INTERVAL_MOST 3600
/* However large the cluster, it is being asked for at most a quarter of the time. */
#define REST_RATIO 3

static struct {
    char *sort, *interval;
    gboolean reverse, once;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("sort", &given.sort, "cpu|memory|disk|name|state|age", "What comes first (cpu)"),
    OPTION_FLAG("reverse", &given.reverse, "Sort the other way round"),
    OPTION_TEXT("interval", &given.interval, "SECONDS", "Time between updates (2)"),
    OPTION_FLAG("once", &given.once, "Print the tables and end, as when stdout is no terminal"),
    { 0 },
};

static struct {
    client *api;
    survey *latest;
    double interval;
    struct screen screen;
    bool resort, redraw, left;
    struct waitq changed;
    uv_signal_t resizes;
} top = { .interval = 2, .screen.chosen = PANE_SANDBOXES };

static survey *take_survey(GError **err)
{
    enum order order = top.screen.sorting.order;

    return survey_take(top.api,
                       order == BY_MEMORY ? PB_METRICS_ORDER_MEMORY
                       : order == BY_DISK ? PB_METRICS_ORDER_DISK
                                          : PB_METRICS_ORDER_CPU,
                       err);
}

static void make_panes(void)
{
    struct screen *screen = &top.screen;

    for (int i = 0; i < PANES; i++) {
        g_clear_pointer(&screen->panes[i], g_ptr_array_unref);
        screen->panes[i] = pane_make(top.latest, i, screen->sorting);
    }
    if (!screen->panes[screen->chosen])
        screen->chosen = PANE_SANDBOXES;
    g_free(screen->summary);
    screen->summary = pane_summary(top.latest);
}

static void note(bool *change)
{
    *change = top.redraw = true;
    waitq_wake(&top.changed);
}

static void on_signal(uv_signal_t *handle, int number)
{
    note(number == SIGWINCH ? &top.redraw : &top.left);
}

static void keep_surveying(void *unused)
{
    for (int64_t took = 0;
         fiber_sleep(MAX((int64_t)(top.interval * 1000), took * REST_RATIO), NULL);) {
        g_autoptr(GError) error = NULL;
        int64_t began = now_ms();
        survey *taken = take_survey(&error);

        took = taken ? now_ms() - began : 0;
        g_free(top.screen.problem);
        top.screen.problem = taken ? NULL : g_strdup(error->message);
        if (taken) {
            survey_free(top.latest);
            top.latest = taken;
        }
        note(&top.resort);
    }
}

static void sort_by(struct sorting sorting)
{
    top.screen.sorting = sorting;
    memset(top.screen.first, 0, sizeof top.screen.first);
    note(&top.resort);
}

static void take_key(char key)
{
    struct screen *screen = &top.screen;

    if (key == 'q' || key == CTRL_C)
        note(&top.left);
    if (key == 'r')
        sort_by((struct sorting){ screen->sorting.order, !screen->sorting.reversed });
    for (enum order order = 0; order < ORDERS; order++)
        if (key == *order_names[order])
            sort_by((struct sorting){ order });
    if (key == '\t')
        do
            screen->chosen = (screen->chosen + 1) % PANES;
        while (!screen->panes[screen->chosen]);
    screen->first[screen->chosen] += (key == 'j') - (key == 'k');
}

/* The number and the last letter of what a key such as Page Down sends. */
static void take_sequence(int number, char last)
{
    int *first = &top.screen.first[top.screen.chosen];
    int page = top.screen.shown[top.screen.chosen];

    if (last == 'A' || last == 'B')
        *first += last == 'A' ? -1 : 1;
    else if (last == '~' && (number == 5 || number == 6))
        *first += number == 5 ? -page : page;
    else if (last == 'H' || (last == '~' && number == 1))
        *first = 0;
    else if (last == 'F' || (last == '~' && number == 4))
        *first = (int)top.screen.panes[top.screen.chosen]->len;
}

static void read_keys(void *unused)
{
    enum {
        PLAIN,
        ESCAPED,
        SEQUENCE
    } state = PLAIN;
    int number = 0;
    char key;

    for (size_t size = 1; stdio_read(&key, &size, NULL) && size; note(&top.redraw)) {
        if (state == SEQUENCE && (g_ascii_isdigit(key) || key == ';')) {
            number = g_ascii_digit_value(key);
        } else if (state == SEQUENCE) {
            take_sequence(number, key);
            state = PLAIN;
        } else if (state == ESCAPED && (key == '[' || key == 'O')) {
            state = SEQUENCE;
        } else {
            state = key == ESCAPE ? ESCAPED : PLAIN;
            number = 0;
            take_key(key);
        }
    }
    note(&top.left);
}

static bool keep_drawing(GError **err)
{
    g_autoptr(fiber) keys = fiber_spawn(read_keys, NULL);
    g_autoptr(fiber) surveyor = fiber_spawn(keep_surveying, NULL);

    for (top.redraw = true; !top.left;) {
        if (!top.redraw && !waitq_wait(&top.changed, err))
            return false;
        if (top.resort)
            make_panes();
        top.resort = top.redraw = false;
        if (!top.left && !screen_draw(&top.screen, err))
            return false;
    }
    return true;
}

static bool show_live(GError **err)
{
    uv_signal_init(loop_get(), &top.resizes);
    uv_signal_start(&top.resizes, on_signal, SIGWINCH);
    signals_catch(on_signal);
    screen_open();
    bool ok = keep_drawing(err);
    screen_close();
    signals_release();
    uv_signal_stop(&top.resizes);
    return ok;
}

static void print_panes(void)
{
    print_line("%s", top.screen.summary);
    for (int i = 0; i < PANES; i++) {
        if (!top.screen.panes[i])
            continue;
        print_exact("\n");
        table_show(top.screen.panes[i], print_line);
    }
}

static bool read_options(GError **err)
{
    struct sorting *sorting = &top.screen.sorting;

    sorting->reversed = given.reverse;
    while (given.sort && g_ascii_strcasecmp(given.sort, order_names[sorting->order]) != 0)
        if (++sorting->order == ORDERS)
            return fail(err, CODE_INVALID_ARGUMENT,
                        "--sort: \"%s\" is not cpu, memory, disk, name, state or age", given.sort);
    if (!parse_positive("--interval", given.interval, &top.interval, err))
        return false;
    return (top.interval >= INTERVAL_LEAST && top.interval <= INTERVAL_MOST) ||
           fail(err, CODE_INVALID_ARGUMENT, "--interval: give from %g to %d seconds",
                INTERVAL_LEAST, INTERVAL_MOST);
}

static bool run_top(struct invocation *call, GError **err)
{
    bool on_terminal =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && g_strcmp0(variable("TERM"), "dumb") != 0;
    g_autoptr(client) api = top.api = read_options(err) ? client_find(err) : NULL;

    top.latest = api ? take_survey(err) : NULL;
    if (!top.latest)
        return false;
    if (call->json) {
        print_json(survey_to_json(top.latest));
        return true;
    }
    make_panes();
    if (on_terminal && !given.once)
        return show_live(err);
    print_panes();
    return true;
}

const struct command top_command = {
    .name = "top",
    .summary = "Watch nodes, tasks and sandboxes, the busiest first",
    .usage = "[OPTIONS]",
    .example = "paddock top --sort memory",
    .options = { options },
    .run = run_top,
};
