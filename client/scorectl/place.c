/* `scorectl place`. */
#include <inttypes.h>

#include "base/mem.h"
#include "base/random.h"
#include "job.h"

#define WAIT_PAUSE_FIRST (250 * MILLISECOND)
#define WAIT_PAUSE_MOST (5 * SECOND)

/* The values of a repeated flag, each cut at its commas. They live in `arena`. */
static const char **split_values(const struct option_list *list, struct arena *arena, size_t *count)
{
    size_t room = 0;
    for (size_t i = 0; i < list->count; i++) {
        room += strlen(list->items[i]) + 1;
    }
    const char **values = arena_array(arena, room, sizeof *values);
    *count = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct slice rest = slice_of(list->items[i]);
        do {
            values[(*count)++] = arena_copy(arena, slice_trim(slice_split(&rest, ',')));
        } while (rest.len > 0);
    }
    return values;
}

static bool read_pairs(const char *flag, const struct option_list *list, struct arena *arena,
                       const struct scoring_label **pairs, size_t *count, struct error *error)
{
    const char **values = split_values(list, arena, count);
    struct scoring_label *items = arena_array(arena, *count, sizeof *items);
    *pairs = items;
    for (size_t i = 0; i < *count; i++) {
        const char *equals = strchr(values[i], '=');
        if (equals == NULL || equals == values[i]) {
            return FAIL(error, "--%s: \"%.40s\" is not NAME=VALUE", flag, values[i]);
        }
        items[i].key = arena_copy(arena, (struct slice){values[i], (size_t)(equals - values[i])});
        items[i].value = equals + 1;
    }
    return true;
}

static bool read_resources(const struct place_settings *settings, struct arena *arena,
                           struct scoring_work *work, struct error *error)
{
    const struct scoring_label *named = NULL;
    size_t count = 0;
    if (!read_pairs("resource", &settings->resources, arena, &named, &count, error)) {
        return false;
    }
    struct scoring_amount *amounts = arena_array(arena, count + 2, sizeof *amounts);
    work->resources = amounts;
    if (settings->cpu != NULL) {
        amounts[work->resource_count++] = (struct scoring_amount){"cpu", settings->cpu};
    }
    if (settings->memory != NULL) {
        amounts[work->resource_count++] = (struct scoring_amount){"memory", settings->memory};
    }
    for (size_t i = 0; i < count; i++) {
        amounts[work->resource_count++] = (struct scoring_amount){named[i].key, named[i].value};
    }
    return work->resource_count > 0 || settings->pool != NULL || settings->booking != NULL ||
           FAIL(error, "place needs the size of the work: --cpu, --memory or --resource");
}

static bool read_options(const struct place_settings *settings, struct arena *arena,
                         struct scoring_place_options *options, struct error *error)
{
    *options = (struct scoring_place_options){
        .size = sizeof *options,
        .parts = (uint32_t)settings->parts,
        .count = (uint32_t)settings->count,
        .strategy = settings->strategy,
        .lifetime_seconds = (uint32_t)(settings->lifetime / SECOND),
        .booking = settings->booking,
        .pool = settings->pool,
    };
    options->tolerations = split_values(&settings->tolerations, arena, &options->toleration_count);
    options->exclude = split_values(&settings->exclude, arena, &options->exclude_count);
    return settings->start == NULL ||
           (clock_parse(settings->start, &options->start_ns) && options->start_ns > 0) ||
           FAIL(error, "--start: \"%.40s\" is not a time to come, written like %s", settings->start,
                clock_format(clock_wall() + 24 * HOUR, 0).text);
}

/* A first call that cannot reach the proxy is more likely a wrong setting than an outage. */
static bool is_worth_waiting(const struct scoring_error *failure, unsigned tries)
{
    bool is_outage =
        failure->code == SCORING_UNAVAILABLE || failure->code == SCORING_DEADLINE_EXCEEDED;
    return failure->code == SCORING_FAILED_PRECONDITION ||
           (is_outage && (tries > 1 || failure->cause == SCORING_CAUSE_PROXY));
}

/* Gives the last call, which is over. */
static struct scoring_call *place_until(const struct job *job, struct scoring_work work,
                                        const struct scoring_place_options *options, nanos deadline)
{
    struct random random = random_from_system();
    /* A call whose answer was lost may have reserved, so the next must be known as its repeat. */
    AUTO_FREE char *id = mem_format("scorectl-%016" PRIx64, random_next(&random));
    if (work.request_id == NULL && job->settings->place.wait > 0) {
        work.request_id = id;
    }
    for (unsigned tries = 1;; tries++) {
        struct scoring_call *call =
            scoring_place_with(job->client, &work, options, job->timeout_ms);
        bool may_pass = is_worth_waiting(&scoring_wait(call)->error, tries);
        nanos left = deadline - clock_now();
        if (!may_pass || left <= 0) {
            return call;
        }
        scoring_call_free(call);
        nanos pause = random_backoff(&random, tries, WAIT_PAUSE_FIRST, WAIT_PAUSE_MOST);
        uv_sleep((unsigned)(MIN(pause, left) / MILLISECOND) + 1);
    }
}

int command_place(const struct job *job)
{
    const struct place_settings *settings = &job->settings->place;
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct scoring_candidate *candidates = job_candidates(job);
    struct scoring_work work = {
        .candidates = candidates,
        .candidate_count = job->argument_count,
        .request_id = settings->request_id,
        .hold_seconds = (uint32_t)(settings->hold / SECOND),
        .dry_run = settings->dry_run,
    };
    struct scoring_place_options options;
    struct error error;
    if (!read_resources(settings, &arena, &work, &error) ||
        !read_options(settings, &arena, &options, &error) ||
        !read_pairs("label", &settings->labels, &arena, &work.require_labels,
                    &work.require_label_count, &error) ||
        !read_pairs("prefer-label", &settings->prefer_labels, &arena, &work.prefer_labels,
                    &work.prefer_label_count, &error)) {
        return program_usage_error(job->program, "%s", error.message);
    }
    struct scoring_call *call = place_until(job, work, &options, clock_now() + settings->wait);
    const struct scoring_error *failure = &scoring_wait(call)->error;
    if (failure->code != SCORING_FAILED_PRECONDITION) {
        return job_finish(job, call, format_placement);
    }
    job_fail(job, failure,
             "see the loads with scorectl clusters; then ask for less, or --wait for room");
    scoring_call_free(call);
    return EXIT_NO_ROOM;
}
