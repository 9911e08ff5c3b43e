/* `scorectl victims`: which of these pods may be evicted. */
#include <stdlib.h>

#include "base/escape.h"
#include "job.h"
#include "victims.h"

static void name_pod(cJSON *object, const struct scoring_verdict *verdict)
{
    cJSON_AddStringToObject(object, "namespace", verdict->namespace_name);
    cJSON_AddStringToObject(object, "name", verdict->name);
}

static int print_json(const struct victim_batches *result)
{
    cJSON *document = cJSON_CreateObject();
    cJSON *victims = cJSON_AddArrayToObject(document, "victims");
    cJSON *kept = cJSON_AddArrayToObject(document, "protected");
    for (size_t i = 0; i < result->victims.count; i++) {
        name_pod(json_add_object(victims), result->victims.items[i]);
    }
    for (size_t i = 0; i < result->kept.count; i++) {
        const struct scoring_verdict *verdict = result->kept.items[i];
        cJSON *object = json_add_object(kept);
        name_pod(cJSON_AddObjectToObject(object, "pod"), verdict);
        cJSON_AddStringToObject(object, "budget", verdict->budget);
        cJSON_AddStringToObject(object, "reason", verdict->reason);
    }
    cJSON_AddBoolToObject(document, "filtered", result->filtered);
    return job_print_json(document, false);
}

static void add_row(struct table *table, const struct scoring_verdict *verdict, const char *word,
                    const char *style)
{
    table_add(table, "%s", verdict->namespace_name);
    table_add(table, "%s", verdict->name);
    table_add(table, "%s", word);
    table_style(table, style);
    table_add(table, "%s", verdict->budget);
    table_add(table, "%s", verdict->reason);
}

static int print_table(const struct victim_batches *result, bool color)
{
    struct table table = {.align = "lllll"};
    format_titles(&table, "NAMESPACE,POD,VERDICT,BUDGET,REASON", color);
    for (size_t i = 0; i < result->victims.count; i++) {
        add_row(&table, result->victims.items[i], "victim", color ? "32" : NULL);
    }
    for (size_t i = 0; i < result->kept.count; i++) {
        add_row(&table, result->kept.items[i], "protected", color ? "31" : NULL);
    }
    struct buf text = {0};
    table_finish(&table, &text);
    if (result->filtered) {
        buf_printf(&text, "%zu may go, %zu must stay.\n", result->victims.count,
                   result->kept.count);
    } else {
        buf_add_text(&text, "No budget was checked: the proxy's --disruption-config turns the "
                            "filter off for this --action.\n");
    }
    return job_print(&text);
}

/* The usual advice, to ask for less at once, would have each part spend the same budget. */
static int fail_oversized(const struct job *job, const struct victim_batches *batches)
{
    AUTO_BUF struct buf advice = {0};
    buf_add_text(&advice, "one call must hold all the pods of the namespace ");
    escape_terminal(&advice, slice_of(batches->oversized));
    buf_add_text(&advice, "; give only those that you mean to evict now, and ask about the rest "
                          "once they are gone");
    return job_fail(job, &batches->failure, buf_text(&advice));
}

int command_victims(const struct job *job)
{
    enum scoring_action action =
        (enum scoring_action)(SCORING_ACTION_RECLAIM + job->settings->action);
    CLEANUP(pods_free) struct pods pods = {0};
    struct error error;
    if (!pods_read(&pods, job->arguments[0], &error)) {
        return program_failure(job->program, "%s", error.message);
    }
    CLEANUP(victim_batches_free) struct victim_batches batches = {0};
    if (!victim_batches_run(&batches, job->client, action, &pods, job->timeout_ms)) {
        return batches.oversized != NULL ? fail_oversized(job, &batches)
                                         : job_fail(job, &batches.failure, NULL);
    }
    return job->settings->output == OUTPUT_JSON ? print_json(&batches)
                                                : print_table(&batches, job->color);
}
