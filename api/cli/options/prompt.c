#include "api/cli/options/prompt.h"

#include <termios.h>
#include <unistd.h>

#include "api/cli/base/print.h"
#include "api/cli/base/signals.h"
#include "api/cli/base/stdio.h"
#include "common/base/text.h"

#define ANSWER_MAX 4096

static gboolean yes;
static struct termios usual;

const GOptionEntry confirm_options[] = {
    OPTION_FLAG("yes", &yes, "Do not ask first"),
    { 0 },
};

/* A byte at a time, which leaves the next line to whoever reads next. */
static char *read_answer(bool may_be_blank, GError **err)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (size_t count = 0; count < ANSWER_MAX; count++) {
        size_t size = 1;
        char byte;

        if (!stdio_read(&byte, &size, err))
            return NULL;
        if (!size || (byte == '\n' && (may_be_blank || line->len)))
            return g_strchomp(g_strdup(line->str));
        if (line->len || !g_ascii_isspace(byte))
            g_string_append_c(line, byte);
        if (g_str_equal(line->str, BOM))
            g_string_truncate(line, 0);
    }
    fail(err, CODE_INVALID_ARGUMENT, "the input is over %d bytes; give one short line", ANSWER_MAX);
    return NULL;
}

static char *ask(const char *question, GError **err)
{
    return stdio_write(STDERR_FILENO, question, strlen(question), err) ? read_answer(true, err)
                                                                       : NULL;
}

bool prompt_confirm(const char *deed, const char *name, GError **err)
{
    if (yes)
        return true;
    if (!isatty(STDIN_FILENO))
        return fail(err, CODE_FAILED_PRECONDITION, "nothing was destroyed; to %s, add --yes", deed);
    say("this cannot be undone; to %s, type %s", deed, name);
    g_autofree char *answer = ask("> ", err);
    return answer &&
           (g_str_equal(answer, name) ||
            fail(err, CODE_CANCELED, "that is not \"%s\", so nothing was destroyed", name));
}

static void restore_terminal(void)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    signals_release();
}

static void restore_and_die(uv_signal_t *handle, int number)
{
    restore_terminal();
    (void)raise(number);
}

char *prompt_secret(const char *question, GError **err)
{
    if (tcgetattr(STDIN_FILENO, &usual) < 0)
        return read_answer(false, err);
    struct termios hidden = usual;

    hidden.c_lflag = (hidden.c_lflag & ~ECHO) | ECHONL;
    signals_catch(restore_and_die);
    tcsetattr(STDIN_FILENO, TCSANOW, &hidden);
    char *answer = ask(question, err);
    restore_terminal();
    return answer;
}
