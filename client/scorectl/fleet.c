/* `scorectl clusters`, `drain` and `undrain`. */
#include <stdio.h>

#include "base/escape.h"
#include "commands.h"
#include "format_fleet.h"

int command_clusters(const struct job *job)
{
    AUTO_CALL struct scoring_call *call = scoring_list_clusters(job->client, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    struct buf text = {0};
    format_fleet(&text, result->fleet, clock_wall(), job->color);
    return job_print_result(job, result, &text);
}

/* Prints the cluster and its `state`, and the proxy's warning on stderr. */
static int print_outcome(const struct job *job, const struct scoring_result *result,
                         const char *state)
{
    struct buf text = {0};
    escape_terminal(&text, slice_of(result->cluster));
    buf_add_char(&text, ' ');
    escape_terminal(&text, slice_of(state));
    buf_add_char(&text, '\n');
    int status = job_print_result(job, result, &text);
    if (result->warning[0] != '\0') {
        escape_terminal(&text, slice_of(result->warning));
        fprintf(stderr, "%s: warning: %s\n", job->program->name, buf_text(&text));
        buf_free(&text);
    }
    return status;
}

int command_drain(const struct job *job)
{
    const struct drain_settings *drain = &job->settings->drain;
    if (drain->reason == NULL) {
        return program_usage_error(job->program,
                                   "drain needs --reason, for whoever finds it later");
    }
    AUTO_CALL struct scoring_call *call =
        scoring_drain(job->client, job->arguments[0], drain->reason,
                      (uint32_t)(drain->duration / SECOND), drain->force, job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code == SCORING_NOT_FOUND) {
        return job_fail_with(job, &result->error,
                             "check the name with scorectl clusters, or add --force");
    }
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    AUTO_BUF struct buf state = {0};
    buf_add_text(&state, "is ");
    format_drain(&state, result->drain);
    return print_outcome(job, result, buf_text(&state));
}

int command_undrain(const struct job *job)
{
    AUTO_CALL struct scoring_call *call =
        scoring_undrain(job->client, job->arguments[0], job->timeout_ms);
    const struct scoring_result *result = scoring_wait(call);
    if (result->error.code != SCORING_OK) {
        return job_fail(job, &result->error);
    }
    return print_outcome(job, result,
                         result->removed > 0 ? "is undrained." : "had no drain to end.");
}
