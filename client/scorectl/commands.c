/* The commands that need no more than their call, and a way to show its result. */
#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "job.h"

#define PAGE_SIZE_MAX 1000

static const char *optional_argument(const struct job *job)
{
    return job->argument_count > 0 ? job->arguments[0] : NULL;
}

int command_rank(const struct job *job)
{
    AUTO_FREE struct scoring_candidate *set = job_candidates(job);
    return job_finish(job, scoring_evaluate(job->client, set, job->argument_count, job->timeout_ms),
                      format_ranking);
}

/* Adds each cached ranking to `array`, or if that is NULL, to `text`. */
static int read_pages(const struct job *job, cJSON *array, struct buf *text)
{
    AUTO_FREE char *token = NULL;
    for (;;) {
        AUTO_CALL struct scoring_call *call = scoring_list_rankings(
            job->client, optional_argument(job), PAGE_SIZE_MAX, token, job->timeout_ms);
        const struct scoring_result *page = scoring_wait(call);
        if (page->error.code != SCORING_OK) {
            return job_fail(job, &page->error, NULL);
        }
        AUTO_JSON cJSON *tree = array != NULL ? job_result_json(page) : NULL;
        cJSON *rankings = cJSON_GetObjectItemCaseSensitive(tree, "rankings");
        while (json_first(rankings) != NULL) {
            cJSON_AddItemToArray(array, cJSON_DetachItemFromArray(rankings, 0));
        }
        if (array == NULL) {
            format_rankings(text, page, job->color);
        }
        if (page->next_page_token[0] == '\0') {
            return EXIT_SUCCESS;
        }
        if (text_equal(token, page->next_page_token)) {
            return program_failure(job->program, "the proxy gave the same page twice");
        }
        free(token);
        token = mem_text(page->next_page_token);
    }
}

int command_list(const struct job *job)
{
    AUTO_BUF struct buf text = {0};
    cJSON *document = job->settings->output == OUTPUT_JSON ? cJSON_CreateObject() : NULL;
    if (read_pages(job, cJSON_AddArrayToObject(document, "rankings"), &text) != EXIT_SUCCESS) {
        cJSON_Delete(document);
        return EXIT_FAILURE;
    }
    buf_add_text(&text, text.len == 0 ? "No ranking is cached.\n" : "");
    return document != NULL ? job_print_json(document, false) : job_print(&text);
}

static void format_dropped(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    format_line(out, "Dropped %u ranking%s.", result->removed, result->removed == 1 ? "" : "s");
}

int command_invalidate(const struct job *job)
{
    const char *cluster = optional_argument(job);
    /* An unset variable in a script must not empty the whole cache. */
    if (cluster != NULL && cluster[0] == '\0') {
        return program_usage_error(job->program, "NAME is empty; leave it out to drop everything");
    }
    return job_finish(job, scoring_invalidate(job->client, cluster, job->timeout_ms),
                      format_dropped);
}

static void format_health(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    format_line(out, "%s", result->serving ? "SERVING" : "NOT_SERVING");
}

int command_health(const struct job *job)
{
    struct scoring_call *call = scoring_check_health(job->client, NULL, job->timeout_ms);
    bool is_serving = scoring_wait(call)->serving;
    int status = job_finish(job, call, format_health);
    return is_serving ? status : EXIT_FAILURE;
}

int command_clusters(const struct job *job)
{
    return job->settings->watch
               ? command_watch(job)
               : job_finish(job, scoring_list_clusters(job->client, job->timeout_ms), format_fleet);
}

int command_drain(const struct job *job)
{
    const struct drain_settings *drain = &job->settings->drain;
    if (drain->reason == NULL) {
        return program_usage_error(job->program,
                                   "drain needs --reason, for whoever finds it later");
    }
    struct scoring_call *call =
        scoring_drain(job->client, job->arguments[0], drain->reason,
                      (uint32_t)(drain->duration / SECOND), drain->force, job->timeout_ms);
    return job_finish(job, call, format_drained);
}

static void format_undrained(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    format_line(out, "%s %s.", result->cluster,
                result->removed > 0 ? "is undrained" : "had no drain to end");
}

int command_undrain(const struct job *job)
{
    return job_finish(job, scoring_undrain(job->client, job->arguments[0], job->timeout_ms),
                      format_undrained);
}

static void format_released(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    format_line(out, "Released the reservation%s%s.", result->cluster[0] != '\0' ? " on " : "",
                result->cluster);
}

int command_release(const struct job *job)
{
    return job_finish(job, scoring_release(job->client, job->arguments[0], job->timeout_ms),
                      format_released);
}

/* It names no cluster, since a booking can be on many, or on none. */
static void format_held(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)color;
    format_line(out, "The reservation is held until %s.",
                clock_format(result->expires_at_ns, 0).text);
}

static void format_started(struct buf *out, const struct scoring_result *result, bool color)
{
    (void)result;
    (void)color;
    format_line(out, "The reservation ends with the next figures.");
}

int command_hold(const struct job *job)
{
    nanos hold = 0;
    struct error error;
    if (!units_parse_duration(job->arguments[1], &hold, &error)) {
        return program_usage_error(job->program, "TIME: %s", error.message);
    }
    /* Rounded up, since 0 has a meaning of its own. */
    uint32_t seconds = (uint32_t)((hold + SECOND - 1) / SECOND);
    return job_finish(job,
                      scoring_set_hold(job->client, job->arguments[0], seconds, job->timeout_ms),
                      hold > 0 ? format_held : format_started);
}

int command_placements(const struct job *job)
{
    return job_finish(job, scoring_list_placements(job->client, job->timeout_ms),
                      format_reservations);
}
