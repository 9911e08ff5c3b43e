/* `scorectl place` and `release`. */
#include "base/escape.h"
#include "base/mem.h"
#include "commands.h"
#include "format_fleet.h"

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
    return work->resource_count > 0 ||
           FAIL(error, "place needs the size of the work: --cpu, --memory or --resource");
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
    struct error error;
    if (!read_resources(settings, &arena, &work, &error) ||
        !read_pairs("label", &settings->labels, &arena, &work.require_labels,
                    &work.require_label_count, &error) ||
        !read_pairs("prefer-label", &settings->prefer_labels, &arena, &work.prefer_labels,
                    &work.prefer_label_count, &error)) {
        return program_usage_error(job->program, "%s", error.message);
    }
    AUTO_CALL struct scoring_call *call = scoring_place(job->client, &work, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code == SCORING_FAILED_PRECONDITION) {
        return job_fail_with(
            job, &result->error,
            "see the loads with scorectl clusters; then ask for less, or try again later");
    }
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    struct buf text = {0};
    format_placement(&text, result->placement);
    return job_print_result(job, result, &text);
}

int command_release(const struct job *job)
{
    AUTO_CALL struct scoring_call *call =
        scoring_release(job->client, job->arguments[0], job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code == SCORING_NOT_FOUND) {
        return job_fail_with(job, &result->error,
                             "check the id; a reservation that has ended needs no release");
    }
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    struct buf text = {0};
    buf_add_text(&text, "Released the reservation on ");
    escape_terminal(&text, slice_of(result->cluster));
    buf_add_text(&text, ".\n");
    return job_print_result(job, result, &text);
}
