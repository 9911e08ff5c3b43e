/* What every command of scorectl is given, and how it prints its results and errors. */
#ifndef SCORECTL_JOB_H
#define SCORECTL_JOB_H

#include "base/clock.h"
#include "base/json.h"
#include "base/program.h"
#include "proxy_link/proxy_link.h"

enum {
    EXIT_NO_ROOM = 3
};

enum output {
    OUTPUT_TABLE,
    OUTPUT_JSON
};
enum action {
    ACTION_RECLAIM,
    ACTION_PREEMPT,
    ACTION_SHUFFLE
};

struct clusters_settings {
    bool watch;
};

struct drain_settings {
    const char *reason;
    nanos duration;
    bool force;
};

struct place_settings {
    const char *cpu, *memory;
    struct option_list resources, labels, prefer_labels, tolerations, exclude;
    const char *request_id, *strategy, *start, *booking, *pool;
    size_t parts, count;
    nanos hold, lifetime, wait;
    bool dry_run;
};

struct settings {
    struct proxy_link_settings proxy;
    enum output output;
    nanos timeout;
    enum action action;
    struct clusters_settings clusters;
    struct drain_settings drain;
    struct place_settings place;
};

/* What a command runs with. */
struct job {
    const struct program *program;
    const struct settings *settings;
    char **arguments;
    size_t argument_count;
    uv_loop_t *loop; /* drives the link for a watch; else NULL */
    struct proxy_link *link;
    struct scoring_client *client;
    uint32_t timeout_ms;
    bool color;
};

/* The arguments as candidates, for the caller to free(). */
NEVER_NULL struct scoring_candidate *job_candidates(const struct job *job);
/* Says on stderr what failed, and what to do next. */
void job_advise(const struct job *job, const struct scoring_error *failure, const char *advice);
/* These two do that, print the failure too with --output json, and return EXIT_FAILURE. */
int job_fail(const struct job *job, const struct scoring_error *failure);
int job_fail_with(const struct job *job, const struct scoring_error *failure, const char *advice);
/* These two free what they print, and return EXIT_FAILURE if it could not be written. */
int job_print(struct buf *text);
int job_print_json(cJSON *value);
/* On one line, as a watch needs. The caller keeps `value`. */
int job_print_json_line(const cJSON *value);
/* Prints `text`, or with --output json the proxy's answer as its HTTP route gives it. Frees it. */
int job_print_result(const struct job *job, const struct scoring_result *result, struct buf *text);
/* That JSON, for the caller to delete. */
NEVER_NULL cJSON *job_result_json(const struct scoring_result *result);

void job_free_call(struct scoring_call **call);
#define AUTO_CALL CLEANUP(job_free_call)

#endif
