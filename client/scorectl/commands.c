/* `scorectl rank`, `list`, `invalidate` and `health`. */
#include "commands.h"

#include "base/mem.h"
#include "base/text.h"
#include "format_ranking.h"

#define PAGE_SIZE_MAX 1000

static const char *optional_argument(const struct job *job)
{
    return job->argument_count > 0 ? job->arguments[0] : NULL;
}

int command_rank(const struct job *job)
{
    AUTO_FREE struct scoring_candidate *candidates = job_candidates(job);
    AUTO_CALL struct scoring_call *call =
        scoring_evaluate(job->client, candidates, job->argument_count, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    if (job->settings->output == OUTPUT_JSON) {
        return job_print_json(format_ranking_json(result->ranking));
    }
    struct buf text = {0};
    format_ranking(&text, result->ranking, job->color);
    return job_print(&text);
}

/* One of the two is filled. */
struct listing {
    cJSON *array;
    struct buf text;
};

static void add_page(const struct job *job, struct listing *listing,
                     const struct scoring_result *page)
{
    for (size_t i = 0; i < page->ranking_count; i++) {
        if (job->settings->output == OUTPUT_JSON) {
            cJSON_AddItemToArray(listing->array, format_listed_json(page->rankings[i]));
        } else {
            buf_add_text(&listing->text, listing->text.len > 0 ? "\n" : "");
            format_ranking(&listing->text, page->rankings[i], job->color);
        }
    }
}

static int read_pages(const struct job *job, struct listing *listing)
{
    AUTO_FREE char *token = NULL;
    for (;;) {
        AUTO_CALL struct scoring_call *call = scoring_list_rankings(
            job->client, optional_argument(job), PAGE_SIZE_MAX, token, job->timeout_ms);
        const struct scoring_result *page = scoring_wait(call);
        if (page->error.code != SCORING_OK) {
            return job_fail(job, &page->error);
        }
        add_page(job, listing, page);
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
    cJSON *document = cJSON_CreateObject();
    struct listing listing = {.array = cJSON_AddArrayToObject(document, "rankings")};
    int status = read_pages(job, &listing);
    if (status == EXIT_SUCCESS && job->settings->output == OUTPUT_JSON) {
        return job_print_json(document);
    }
    cJSON_Delete(document);
    if (status != EXIT_SUCCESS) {
        buf_free(&listing.text);
        return status;
    }
    buf_add_text(&listing.text, listing.text.len == 0 ? "No ranking is cached.\n" : "");
    return job_print(&listing.text);
}

int command_invalidate(const struct job *job)
{
    const char *cluster = optional_argument(job);
    /* An unset variable in a script must not empty the whole cache. */
    if (cluster != NULL && cluster[0] == '\0') {
        return program_usage_error(job->program, "NAME is empty; leave it out to drop everything");
    }
    AUTO_CALL struct scoring_call *call = scoring_invalidate(job->client, cluster, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    struct buf text = {0};
    buf_printf(&text, "Dropped %u ranking%s.\n", result->removed, result->removed == 1 ? "" : "s");
    return job_print_result(job, result, &text);
}

int command_health(const struct job *job)
{
    AUTO_CALL struct scoring_call *call = scoring_check_health(job->client, NULL, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    const char *state = result->serving ? "SERVING" : "NOT_SERVING";
    int status = EXIT_SUCCESS;
    if (job->settings->output == OUTPUT_JSON) {
        cJSON *document = cJSON_CreateObject();
        cJSON_AddStringToObject(document, "status", state);
        status = job_print_json(document);
    } else {
        struct buf text = {0};
        buf_printf(&text, "%s\n", state);
        status = job_print(&text);
    }
    return result->serving ? status : EXIT_FAILURE;
}
