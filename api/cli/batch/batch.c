/* batch: workers that share out a file's jobs, and the account of how they went. */
#include "api/cli/base/signals.h"
#include "api/cli/base/values.h"
#include "api/cli/batch/results.h"
#include "api/cli/batch/runner.h"
#include "api/cli/options/sandbox.h"

#define DEFAULT_PARALLEL 4
#define PARALLEL_MAX 1000
#define DEFAULT_RETRIES 3
#define RETRIES_MAX 100
/* When an outage takes so many jobs in a row, the rest would only use up their retries too. */
#define GIVEN_UP_MAX 10
#define PROGRESS_MS 200

static struct {
    char *parallel, *output, *retries, *timeout;
    char **env;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("parallel", &given.parallel, "N", "How many jobs run at once (4)"),
    OPTION_TEXT("output", &given.output, "FILE",
                "Add the results to this file, and skip the jobs that it holds"),
    OPTION_TEXT("retries", &given.retries, "N",
                "How often to try a job again if Paddock itself fails (3)"),
    OPTION_TEXT("timeout", &given.timeout, "SECONDS",
                "Kill a job's command after this; 0: never (60)"),
    OPTION_LIST("env", &given.env, "NAME[=VALUE]", "Set a variable for each job"),
    { 0 },
};

/* A process has one set of signals, so it runs one batch. */
static struct {
    jobs *file;
    results *results;
    struct runner runner;
    GPtrArray *workers; /* fibers; NULL where one has ended */
    unsigned next;
    size_t counts[OUTCOME_COUNT];
    size_t earlier; /* jobs that had finished before this run */
    unsigned given_up;
    GError *failure; /* what stopped it */
    int signal;
} batch;

static void stop_workers(void)
{
    for (unsigned i = 0; i < batch.workers->len; i++)
        if (batch.workers->pdata[i])
            fiber_cancel(batch.workers->pdata[i]);
}

static void on_signal(uv_signal_t *handle, int number)
{
    batch.signal = number;
    stop_workers();
}

static bool run_job(struct job *job, GError **err)
{
    g_autoptr(GError) error = NULL;
    unsigned attempts;
    g_autoptr(collector) collected = runner_run(&batch.runner, job, &attempts, &error);

    /* The job is not to blame, and no other would fare better. */
    if (error && (!fiber_check(NULL) || error_code(error) == CODE_UNAUTHENTICATED ||
                  error_code(error) == CODE_PERMISSION_DENIED))
        return fail_with(err, error);
    if (!results_add(batch.results, job, attempts, collected ? collector_response(collected) : NULL,
                     error, err))
        return false;
    batch.counts[OUTCOME_NONE]--;
    batch.counts[job->outcome]++;
    if (!error) {
        batch.given_up = 0;
        return true;
    }
    say("job %s, on line %zu, could not be run: %s", job->id, job->line, error->message);
    batch.given_up += error_code(error) == CODE_UNAVAILABLE;
    return batch.given_up < GIVEN_UP_MAX ||
           fail(err, CODE_UNAVAILABLE,
                "Paddock failed %d jobs in a row, so the batch stopped; see `paddock doctor`",
                GIVEN_UP_MAX);
}

static void work(void *unused)
{
    g_autoptr(GError) error = NULL;

    while (batch.next < batch.file->all->len && !batch.failure && !batch.signal) {
        struct job *job = batch.file->all->pdata[batch.next++];

        if (job->outcome != OUTCOME_NONE || run_job(job, &error) || batch.failure || batch.signal)
            continue;
        batch.failure = g_steal_pointer(&error);
        stop_workers();
    }
}

static void show_progress(void *unused)
{
    size_t total = batch.file->all->len;

    while (fiber_sleep(PROGRESS_MS, NULL))
        say_progress(total - batch.counts[OUTCOME_NONE], total, "%zu running, %zu failed",
                     batch.runner.running,
                     batch.counts[OUTCOME_FAILED] + batch.counts[OUTCOME_NOT_RUN]);
}

static void run_workers(unsigned count)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new();
    g_autoptr(fiber) progress = fiber_spawn(show_progress, NULL);

    batch.workers = workers;
    while (workers->len < count)
        g_ptr_array_add(workers, fiber_spawn(work, NULL));
    signals_catch(on_signal);
    for (unsigned i = 0; i < workers->len; i++) {
        fiber_join(workers->pdata[i]);
        workers->pdata[i] = NULL;
    }
    signals_release();
}

static void count_earlier(void)
{
    for (unsigned i = 0; i < batch.file->all->len; i++)
        batch.counts[((const struct job *)batch.file->all->pdata[i])->outcome]++;
    batch.earlier = batch.file->all->len - batch.counts[OUTCOME_NONE];
    if (batch.earlier)
        say("resuming: %s has the results of %zu of the %u jobs", given.output, batch.earlier,
            batch.file->all->len);
}

static void summarise(const struct invocation *call)
{
    const size_t *counts = batch.counts;

    say("%u job%s: %zu succeeded, %zu failed, %zu could not be run, %zu left", batch.file->all->len,
        batch.file->all->len == 1 ? "" : "s", counts[OUTCOME_SUCCEEDED], counts[OUTCOME_FAILED],
        counts[OUTCOME_NOT_RUN], counts[OUTCOME_NONE]);
    if (counts[OUTCOME_NONE] || counts[OUTCOME_NOT_RUN])
        say(given.output ? "the same command runs the jobs that have not finished"
                         : "with --output FILE, a batch can be resumed");
    if (call->json && given.output)
        print_json(json_pack("{si si si si si si}", "jobs", (int)batch.file->all->len, "succeeded",
                             (int)counts[OUTCOME_SUCCEEDED], "failed", (int)counts[OUTCOME_FAILED],
                             "not_run", (int)counts[OUTCOME_NOT_RUN], "left",
                             (int)counts[OUTCOME_NONE], "resumed", (int)batch.earlier));
}

static int exit_status(void)
{
    if (batch.signal)
        return EXIT_SIGNAL(batch.signal);
    if (batch.counts[OUTCOME_NOT_RUN])
        return EXIT_PADDOCK;
    return batch.counts[OUTCOME_FAILED] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static jobs *read_jobs(const struct invocation *call, GError **err)
{
    PbRunRequest defaults = PB_INIT(RunRequest);
    const char *path = command_operand(call, "job file", err);
    g_autoptr(pairs) env = path ? pairs_of_env("--env", given.env, err) : NULL;
    g_autoptr(recipe) wanted = env ? recipe_from_options(err) : NULL;

    if (!wanted || !parse_seconds("--timeout", given.timeout, &defaults.timeout_seconds, err))
        return NULL;
    if (given.timeout)
        defaults.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    RECIPE_LEND(&defaults, wanted);
    PAIRS_LEND(&defaults, env, env);
    return jobs_read(path, &defaults, err);
}

static bool check_cluster(client *api, GError **err)
{
    g_autoptr(GError) error = NULL;

    return client_check(api, &error) || error_is_throttling(error) || fail_with(err, error);
}

static bool run_batch(struct invocation *call, GError **err)
{
    uint64_t parallel = DEFAULT_PARALLEL, retries = DEFAULT_RETRIES;

    if (!parse_count("--parallel", given.parallel, 1, PARALLEL_MAX, &parallel, err) ||
        !parse_count("--retries", given.retries, 0, RETRIES_MAX, &retries, err))
        return false;
    g_autoptr(jobs) file = read_jobs(call, err);
    g_autoptr(client) api = file ? client_find(err) : NULL;
    g_autoptr(results) output =
        api && check_cluster(api, err) ? results_open(given.output, file, err) : NULL;
    if (!output)
        return false;
    batch.file = file;
    batch.results = output;
    batch.runner = (struct runner){ api, retries };
    count_earlier();
    run_workers(MIN(parallel, batch.counts[OUTCOME_NONE]));
    summarise(call);
    call->status = exit_status();
    g_autoptr(GError) failure = g_steal_pointer(&batch.failure);
    return !failure || fail_with(err, failure);
}

const struct command batch_command = {
    .name = "batch",
    .summary = "Run a JSON-lines file of jobs, each in a fresh sandbox",
    .usage = "FILE [OPTIONS]",
    .example = "paddock batch jobs.jsonl --parallel 16 --output results.jsonl",
    .options = { options, settings_options, network_options, profile_options, label_options },
    .takes_operand = true,
    .run = run_batch,
};
