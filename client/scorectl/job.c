#include "job.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"
#include "ranking/proto_json.h"

struct scoring_candidate *job_candidates(const struct job *job)
{
    struct scoring_candidate *candidates = mem_array(job->argument_count, sizeof *candidates);
    for (size_t i = 0; i < job->argument_count; i++) {
        candidates[i].name = job->arguments[i];
    }
    return candidates;
}

int job_fail(const struct job *job, const struct scoring_error *failure, const char *advice)
{
    advice = advice == NULL && failure->code == SCORING_NOT_FOUND ? job->if_not_found : advice;
    fprintf(stderr, "%s: %s (%s)\n  next: %s\n", job->program->name, failure->message,
            scoring_code_name(failure->code),
            advice != NULL ? advice : proxy_link_advice(job->link, failure));
    if (job->settings->output == OUTPUT_JSON) {
        cJSON *refusal = cJSON_CreateObject();
        cJSON_AddStringToObject(refusal, "code", scoring_code_name(failure->code));
        cJSON_AddStringToObject(refusal, "detail", failure->message);
        job_print_json(refusal, true);
    }
    return EXIT_FAILURE;
}

int job_print(struct buf *text)
{
    bool printed = program_print(buf_slice(text));
    buf_free(text);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int job_print_json(cJSON *value, bool on_one_line)
{
    struct buf text = {0};
    (on_one_line ? json_write : json_write_pretty)(&text, value);
    buf_add_text(&text, on_one_line ? "\n" : "");
    cJSON_Delete(value);
    return job_print(&text);
}

/* A ranking leaves out its empty texts, as the cluster-scheduler does, but for these two. */
static void drop_empty_texts(cJSON *parent)
{
    for (cJSON *field = parent->child, *next; field != NULL; field = next) {
        next = field->next;
        drop_empty_texts(field);
        if (cJSON_IsString(field) && field->valuestring[0] == '\0' &&
            !text_equal(field->string, "strategy") && !text_equal(field->string, "generated_at")) {
            cJSON_Delete(cJSON_DetachItemViaPointer(parent, field));
        }
    }
}

cJSON *job_result_json(const struct scoring_result *result)
{
    const ProtobufCMessage *message = result_message(result);
    if (message->descriptor == &scoring__v1__watch_rankings_response__descriptor) {
        message = &((const Scoring__V1__WatchRankingsResponse *)message)->response->base;
    }
    cJSON *tree = proto_json_tree(message);
    if (result->ranking != NULL || result->rankings != NULL) {
        drop_empty_texts(tree);
    }
    return tree;
}

int job_finish(const struct job *job, struct scoring_call *call, formatter *format)
{
    AUTO_CALL struct scoring_call *owned = call;
    const struct scoring_result *result = scoring_wait(owned);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error, NULL);
    }
    if (!text_equal(result->warning, "")) {
        program_failure(job->program, "warning: %s", result->warning);
    }
    if (job->settings->output == OUTPUT_JSON) {
        return job_print_json(job_result_json(result), false);
    }
    struct buf text = {0};
    format(&text, result, job->color);
    return job_print(&text);
}

void job_free_call(struct scoring_call **call)
{
    scoring_call_free(*call);
}
