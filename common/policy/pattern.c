/*
 * PCRE2's own match limit starts afresh at each position and does not count scans, so it bounds
 * nothing. A callout before each item does.
 */
#include "common/policy/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <time.h>

#define STEPS_PER_LOOK 256
#define BYTES_PER_STEP 1024
#define STEP_WEIGHT_MAX 32
#define READ_INTERVAL_US 250
#define HEAP_KIB_MAX (32 << 10)

struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
};

bool budget_step(struct budget *self, size_t bytes)
{
    struct timespec cpu;

    self->steps += 1 + MIN(bytes / BYTES_PER_STEP, STEP_WEIGHT_MAX);
    if (self->steps < STEPS_PER_LOOK)
        return !self->spent;
    self->steps = 0;
    /* CPU time, so that a busy machine denies nothing. It costs a system call, unlike this. */
    int64_t now = g_get_monotonic_time();

    if (now - self->read_us < READ_INTERVAL_US)
        return !self->spent;
    self->read_us = now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    int64_t used = cpu.tv_sec * G_USEC_PER_SEC + cpu.tv_nsec / 1000;

    self->began_us = self->began_us ?: used;
    self->spent = used - self->began_us > self->limit_us;
    return !self->spent;
}

/* Python reads it as {0,N}, and some releases of PCRE2 as plain text. */
static bool has_open_repeat(const char *text)
{
    for (; *text; text += text[0] == '\\' && text[1] ? 2 : 1)
        if (g_str_has_prefix(text, "{,") && g_ascii_isdigit(text[2]))
            return true;
    return false;
}

pattern *pattern_new(const char *text, bool whole, const yml *source, GError **err)
{
    uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C |
                       PCRE2_ALT_BSUX | (whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
    PCRE2_UCHAR cause[256];
    PCRE2_SIZE offset;
    int code;

    if (has_open_repeat(text)) {
        yml_fail(source, err, "write {0,N} in place of {,N}");
        return NULL;
    }
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);

    if (!compiled) {
        pcre2_get_error_message(code, cause, sizeof cause);
        yml_fail(source, err, "not a regular expression: %s, at its character %zu", cause, offset);
    }
    return (pattern *)compiled;
}

void pattern_free(pattern *self)
{
    pcre2_code_free((pcre2_code *)self);
}

size_t pattern_size(const pattern *self)
{
    size_t size = 0;

    pcre2_pattern_info((const pcre2_code *)self, PCRE2_INFO_SIZE, &size);
    return size;
}

static void matcher_free(void *arg)
{
    struct matcher *self = arg;

    pcre2_match_data_free(self->data);
    pcre2_match_context_free(self->context);
    g_free(self);
}

static GPrivate own_matcher = G_PRIVATE_INIT(matcher_free);

static struct matcher *matcher_get(void)
{
    struct matcher *self = g_private_get(&own_matcher);

    if (self)
        return self;
    self = g_new(struct matcher, 1);
    *self = (struct matcher){ pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL) };
    pcre2_set_heap_limit(self->context, HEAP_KIB_MAX);
    g_private_set(&own_matcher, self);
    return self;
}

static int on_item(pcre2_callout_block *at, void *budget)
{
    return budget_step(budget, at->subject_length) ? 0 : PCRE2_ERROR_CALLOUT;
}

enum outcome pattern_match(const pattern *self, const char *text, size_t size,
                           struct budget *budget)
{
    struct matcher *matcher = matcher_get();

    pcre2_set_callout(matcher->context, on_item, budget);
    int result = pcre2_match((const pcre2_code *)self, (PCRE2_SPTR)text, size, 0, 0, matcher->data,
                             matcher->context);

    /* It keeps the heap that a long match took. */
    if (budget->began_us)
        g_private_replace(&own_matcher, NULL);
    return result >= 0 ? OUTCOME_YES : result == PCRE2_ERROR_NOMATCH ? OUTCOME_NO : OUTCOME_ERROR;
}
