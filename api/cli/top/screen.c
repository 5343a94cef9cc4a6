#include "api/cli/top/screen.h"

#include <termios.h>
#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "api/cli/processes/terminal.h"

/* The other screen, no cursor and no wrapping; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"
#define PLAIN "\033[0m"
#define BOLD "\033[1m"
#define INVERSE "\033[7m"

#define KEYS "[q]uit  [tab] table  [c]pu [m]emory [d]isk [n]ame [s]tate [a]ge  [r]everse"

static struct termios cooked;

/* What table_show's callback draws with. */
static struct {
    int columns, lines_left;
    const char *style; /* of the next line */
} pen;

void screen_open(void)
{
    tcgetattr(STDIN_FILENO, &cooked);
    struct termios keys = cooked;

    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSADRAIN, &keys);
    stdio_write(STDOUT_FILENO, ENTER, strlen(ENTER), NULL);
}

void screen_close(void)
{
    stdio_write(STDOUT_FILENO, LEAVE, strlen(LEAVE), NULL);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &cooked);
}

G_GNUC_PRINTF(1, 2) static void draw_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    if (pen.lines_left-- <= 0)
        return;
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    int length = MIN((int)g_utf8_strlen(text, -1), pen.columns);

    *g_utf8_offset_to_pointer(text, length) = '\0';
    print_exact(ERASE_LINE);
    print_exact(pen.style ?: "");
    print_line("%s%*s", text, pen.style ? pen.columns - length : 0, "");
    print_exact(PLAIN);
    pen.style = NULL;
}

static int rows_in(const table *pane)
{
    return pane ? (int)pane->len - 1 : 0;
}

/* Each gets a row in turn, and the chosen one two, so a short table leaves its room to the rest. */
static void share_out(struct screen *self, int lines)
{
    for (int i = 0; i < PANES; i++) {
        self->shown[i] = 0;
        lines -= self->panes[i] ? 2 : 0;
    }
    for (int before = -1; lines > 0 && lines != before;) {
        before = lines;
        for (int turn = 0; turn <= PANES && lines > 0; turn++) {
            int i = (self->chosen + turn) % PANES;

            if (self->shown[i] < rows_in(self->panes[i])) {
                self->shown[i]++;
                lines--;
            }
        }
    }
}

static void draw_pane(struct screen *self, int i)
{
    const table *pane = self->panes[i];
    g_autoptr(GPtrArray) visible = g_ptr_array_new();

    self->first[i] = CLAMP(self->first[i], 0, rows_in(pane) - self->shown[i]);
    g_ptr_array_add(visible, pane->pdata[0]);
    for (int row = 1; row <= self->shown[i]; row++)
        g_ptr_array_add(visible, pane->pdata[self->first[i] + row]);
    pen.style = i == self->chosen ? INVERSE : BOLD;
    table_show(visible, draw_line);
    if (self->shown[i] && self->shown[i] < rows_in(pane))
        draw_line("(%d to %d of %d)", self->first[i] + 1, self->first[i] + self->shown[i],
                  rows_in(pane));
    else
        draw_line("%s", rows_in(pane) ? "" : "(none)");
}

bool screen_draw(struct screen *self, GError **err)
{
    PbTerminalSize size = terminal_size();

    /* The last line is the keys', and has no newline to scroll the rest. */
    pen.lines_left = (int)size.rows - 1;
    pen.columns = (int)size.columns;
    print_exact(HOME);
    pen.style = BOLD;
    draw_line("%s", self->summary);
    if (self->problem)
        draw_line("not up to date: %s", self->problem);
    else
        draw_line("sorted by %s%s", order_names[self->sorting.order],
                  self->sorting.reversed ? ", reversed" : "");
    share_out(self, pen.lines_left);
    for (int i = 0; i < PANES; i++)
        if (self->panes[i])
            draw_pane(self, i);
    g_autofree char *foot =
        g_strdup_printf(ERASE_BELOW "\033[%uH%.*s", size.rows, pen.columns, KEYS);
    print_exact(foot);
    return print_flush(err);
}
