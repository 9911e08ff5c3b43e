/* What every command of scorectl is given, and how it prints its results and errors. */
#ifndef SCORECTL_JOB_H
#define SCORECTL_JOB_H

#include "base/json.h"
#include "base/program.h"
#include "format.h"
#include "proxy_link/proxy_link.h"

#define EXIT_NO_ROOM 3

enum output {
    OUTPUT_TABLE,
    OUTPUT_JSON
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
    int action; /* counts from SCORING_ACTION_RECLAIM */
    bool watch;
    struct drain_settings drain;
    struct place_settings place;
};

/* What a command runs with. */
struct job {
    const struct program *program;
    const struct settings *settings;
    char **arguments;
    size_t argument_count;
    const char *if_not_found; /* the advice for NOT_FOUND, or NULL */
    uv_loop_t *loop;          /* only a watch runs it */
    struct proxy_link *link;
    struct scoring_client *client;
    uint32_t timeout_ms;
    bool color;
};

/* Each command prints its own results and errors, and returns the exit status. */
typedef int job_runner(const struct job *job);
job_runner command_rank, command_list, command_watch, command_invalidate, command_health,
    command_clusters, command_drain, command_undrain, command_place, command_release, command_hold,
    command_placements, command_victims;

/* The arguments as candidates, for the caller to free(). */
NEVER_NULL struct scoring_candidate *job_candidates(const struct job *job);
/* Waits for the call, prints its result or its failure, and frees it. Returns the exit status. */
int job_finish(const struct job *job, struct scoring_call *call, formatter *format);
/*
 * Says on stderr what failed and what to do next, and with --output json on stdout too. NULL gives
 * the usual advice. Returns EXIT_FAILURE.
 */
int job_fail(const struct job *job, const struct scoring_error *failure, const char *advice);
/* The answer with the fields of its message, for the caller to delete. */
NEVER_NULL cJSON *job_result_json(const struct scoring_result *result);
/* These two free what they print, and return EXIT_FAILURE if it could not be written. */
int job_print(struct buf *text);
int job_print_json(cJSON *value, bool on_one_line);

void job_free_call(struct scoring_call **call);
#define AUTO_CALL CLEANUP(job_free_call)

#endif
