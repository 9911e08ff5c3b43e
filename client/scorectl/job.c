#include "job.h"

#include <stdio.h>

#include "base/mem.h"
#include "ranking/proto_json.h"

struct scoring_candidate *job_candidates(const struct job *job)
{
    struct scoring_candidate *candidates = mem_array(job->argument_count, sizeof *candidates);
    for (size_t i = 0; i < job->argument_count; i++) {
        candidates[i].name = job->arguments[i];
    }
    return candidates;
}

void job_advise(const struct job *job, const struct scoring_error *failure, const char *advice)
{
    fprintf(stderr, "%s: %s (%s)\n  next: %s\n", job->program->name, failure->message,
            scoring_code_name(failure->code), advice);
}

int job_fail_with(const struct job *job, const struct scoring_error *failure, const char *advice)
{
    job_advise(job, failure, advice);
    if (job->settings->output == OUTPUT_JSON) {
        AUTO_JSON cJSON *refusal = cJSON_CreateObject();
        cJSON_AddStringToObject(refusal, "code", scoring_code_name(failure->code));
        cJSON_AddStringToObject(refusal, "detail", failure->message);
        job_print_json_line(refusal);
    }
    return EXIT_FAILURE;
}

int job_fail(const struct job *job, const struct scoring_error *failure)
{
    return job_fail_with(job, failure, proxy_link_advice(job->link, failure));
}

int job_print(struct buf *text)
{
    bool printed = program_print(buf_slice(text));
    buf_free(text);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int job_print_json(cJSON *value)
{
    struct buf text = {0};
    json_write_pretty(&text, value);
    cJSON_Delete(value);
    return job_print(&text);
}

int job_print_json_line(const cJSON *value)
{
    struct buf text = {0};
    json_write(&text, value);
    buf_add_char(&text, '\n');
    return job_print(&text);
}

cJSON *job_result_json(const struct scoring_result *result)
{
    return proto_json_tree(result_message(result));
}

int job_print_result(const struct job *job, const struct scoring_result *result, struct buf *text)
{
    if (job->settings->output != OUTPUT_JSON) {
        return job_print(text);
    }
    buf_free(text);
    return job_print_json(job_result_json(result));
}

void job_free_call(struct scoring_call **call)
{
    scoring_call_free(*call);
}
