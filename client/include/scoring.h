/*
 * libscoring: the C client of scoring-proxy, over gRPC.
 *
 * Each RPC has one function that starts a call and never blocks. Then either block for its result:
 *
 *     struct scoring_call *call = scoring_evaluate(client, candidates, count, 5000);
 *     const struct scoring_result *result = scoring_wait(call);
 *     ...
 *     scoring_call_free(call);
 *
 * or give it a callback with scoring_notify, and have your event loop call scoring_client_process
 * whenever scoring_client_fd is readable.
 *
 * Threads   A client and its calls belong to one thread at a time, and do not survive fork().
 *           Clients share nothing. Host names are looked up on a short-lived thread.
 * Memory    Arguments are copied before a function returns. A result belongs to its call.
 *           A pointer may be NULL only where that is said, or for an array with a count of 0.
 * Text      Every text in an answer is valid UTF-8 and never NULL; an absent one is "".
 * Failure   The library never prints, exits, aborts or raises a signal.
 * Growth    Later versions may add functions, enum values, meanings for `reserved`, which must be
 *           zero, and fields at the end of scoring_options, _result, _outcome, _ranking, _row,
 *           _part, _verdict, _fleet, _cluster, _resource, _cluster_drain, _nodes, _left_out,
 *           _place_options, _placement, _cluster_count, _reservation and _rejection. Start each
 *           struct that you fill from zero, and pass the library's own by pointer. The other
 *           structs keep their size.
 */
#ifndef SCORING_H
#define SCORING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SCORING_API __attribute__((visibility("default")))

/* Errors */

/* gRPC's status codes. */
enum scoring_code {
    SCORING_OK = 0,
    SCORING_CANCELLED = 1,
    SCORING_UNKNOWN = 2,
    SCORING_INVALID_ARGUMENT = 3,
    SCORING_DEADLINE_EXCEEDED = 4,
    SCORING_NOT_FOUND = 5,
    SCORING_ALREADY_EXISTS = 6,
    SCORING_PERMISSION_DENIED = 7,
    SCORING_RESOURCE_EXHAUSTED = 8,
    SCORING_FAILED_PRECONDITION = 9,
    SCORING_ABORTED = 10,
    SCORING_OUT_OF_RANGE = 11,
    SCORING_UNIMPLEMENTED = 12,
    SCORING_INTERNAL = 13,
    SCORING_UNAVAILABLE = 14,
    SCORING_DATA_LOSS = 15,
    SCORING_UNAUTHENTICATED = 16
};

/* Where a failure arose, and the code that goes with it. */
enum scoring_cause {
    SCORING_CAUSE_NONE = 0,     /* OK */
    SCORING_CAUSE_PROXY = 1,    /* any code: the proxy answered with it */
    SCORING_CAUSE_ARGUMENT = 2, /* INVALID_ARGUMENT: nothing was sent */
    SCORING_CAUSE_RESOLVE = 3,  /* UNAVAILABLE: the host name has no address */
    SCORING_CAUSE_CONNECT = 4,  /* UNAVAILABLE: no connection could be made */
    SCORING_CAUSE_TLS = 5,      /* UNAVAILABLE: one side refused the other's TLS */
    SCORING_CAUSE_LOST = 6,     /* UNAVAILABLE: the connection or the stream broke or went dead */
    SCORING_CAUSE_TIMEOUT = 7,  /* DEADLINE_EXCEEDED: the call's own time ran out */
    SCORING_CAUSE_ANSWER = 8,   /* INTERNAL: not gRPC, malformed, or over max_answer_bytes */
    SCORING_CAUSE_SYSTEM = 9,   /* RESOURCE_EXHAUSTED: out of memory, descriptors or threads */
    SCORING_CAUSE_FREED = 10    /* CANCELLED: a callback freed the call under scoring_wait */
};

struct scoring_error {
    enum scoring_code code;
    enum scoring_cause cause;
    char message[512]; /* for people: one line with no control characters */
};

/* "UNAVAILABLE" and so on. */
SCORING_API const char *scoring_code_name(enum scoring_code code);
/* The version of the library that is loaded. */
SCORING_API const char *scoring_version(void);

/* The client */

/* A field that is zero has its default. */
struct scoring_options {
    size_t size;         /* sizeof(struct scoring_options); required */
    const char *url;     /* http://host[:port] or https://host[:port]; required */
    const char *api_key; /* visible ASCII */
    /* For https, as PEM text. */
    const char *ca_pem;          /* the authorities to trust, in place of the system's */
    const char *certificate_pem; /* for mutual TLS: our certificate, then its chain */
    const char *private_key_pem; /* its key, not encrypted */
    size_t max_answer_bytes;     /* of one message; 32 MiB. Decoding may take 8 times this */
    uint32_t connect_timeout_ms; /* for the look-up, TCP, TLS and HTTP/2's greeting; 10 s */
    /* After this much silence under a call, send a PING; after as much again, give up; 15 s. */
    uint32_t keepalive_ms;
};

/*
 * Connects when a call needs it, and again after a connection is lost. Calls share a connection,
 * and get another if they outnumber the streams that the proxy allows. A call that the proxy turned
 * away unread, as it does while it shuts down, is sent again; no other is.
 */
struct scoring_client;

/* NULL on failure. Here and below, `error` may be NULL. */
SCORING_API struct scoring_client *scoring_client_new(const struct scoring_options *options,
                                                      struct scoring_error *error);
/* Also frees the calls that remain, with no callback. NULL is fine. */
SCORING_API void scoring_client_free(struct scoring_client *client);

/*
 * These two apply to calls sent from now on. Each text replaces the one in scoring_options, and
 * NULL restores its default. On failure the old values stay in force.
 */
SCORING_API bool scoring_client_set_key(struct scoring_client *client, const char *api_key,
                                        struct scoring_error *error);
SCORING_API bool scoring_client_set_tls(struct scoring_client *client, const char *ca_pem,
                                        const char *certificate_pem, const char *private_key_pem,
                                        struct scoring_error *error);

/*
 * One descriptor for the client's whole life, readable whenever there is work to do, timeouts
 * included. Poll it level-triggered; do not read or close it.
 */
SCORING_API int scoring_client_fd(const struct scoring_client *client);
/* Does the work that is ready and runs the callbacks that are due. Never blocks. */
SCORING_API void scoring_client_process(struct scoring_client *client);

/* Requests */

struct scoring_candidate {
    const char *name;
    const char *handle_name;      /* or NULL */
    const char *handle_namespace; /* or NULL */
    const void *reserved[2];
};

struct scoring_set {
    const struct scoring_candidate *candidates;
    size_t count;
};

enum scoring_action {
    SCORING_ACTION_RECLAIM = 1,
    SCORING_ACTION_PREEMPT = 2,
    SCORING_ACTION_SHUFFLE = 3
};

enum scoring_phase {
    SCORING_PHASE_UNSPECIFIED = 0, /* counts as running */
    SCORING_PHASE_PENDING = 1,
    SCORING_PHASE_RUNNING = 2,
    SCORING_PHASE_SUCCEEDED = 3,
    SCORING_PHASE_FAILED = 4,
    SCORING_PHASE_UNKNOWN = 5
};

struct scoring_label {
    const char *key;
    const char *value;
};

struct scoring_pod {
    const char *namespace_name;
    const char *name;
    const struct scoring_label *labels; /* all of them: one left out can hide it from its budget */
    size_t label_count;
    enum scoring_phase phase;
    bool unready;
    bool deleting;
    const void *reserved[2];
};

/* An amount of one resource, as a Kubernetes quantity: {"memory", "64Gi"}. */
struct scoring_amount {
    const char *resource;
    const char *quantity;
};

/* New work to place. Only `resources` is required. */
struct scoring_work {
    const struct scoring_amount *resources;
    size_t resource_count;
    const struct scoring_candidate *candidates; /* none means every cluster */
    size_t candidate_count;
    const struct scoring_label *require_labels;
    size_t require_label_count;
    const struct scoring_label *prefer_labels; /* more matches beat a lower load */
    size_t prefer_label_count;
    const char *request_id; /* or NULL; a repeat gets the same placement, and reserves once */
    uint32_t hold_seconds;  /* how long to reserve the load; 0 for the proxy's default */
    bool dry_run;           /* reserve nothing */
    const void *reserved[2];
};

/* More about the work, for scoring_place_with. A field that is zero has its default. */
struct scoring_place_options {
    size_t size;                    /* sizeof(struct scoring_place_options); required */
    uint32_t parts;                 /* it is this many equal pods or VMs, and each needs a node */
    uint32_t count;                 /* place this many of it, all or none */
    const char *const *tolerations; /* keys of taints */
    size_t toleration_count;
    const char *const *exclude; /* names of clusters */
    size_t exclude_count;
    const char *strategy;      /* "level", the default, or "most_copies" */
    int64_t start_ns;          /* since the Unix epoch: book the room from then, for the hold */
    uint32_t lifetime_seconds; /* how long it will run, to keep it clear of bookings; 8 h */
    const char *booking;       /* take a seat of the placement with this id */
    const char *pool;          /* "NAMESPACE/NAME": it is a new handle for that ResourcePool */
};

/* Results. Times are nanoseconds since the Unix epoch by the proxy's clock, or 0 if not given. */

/* One part of a score, such as "cpu". */
struct scoring_part {
    const char *name;
    double value;
};

struct scoring_row {
    const char *name; /* never empty */
    const char *handle_name;
    const char *handle_namespace;
    bool has_score; /* always, on a ranked row */
    bool eligible;
    double score; /* finite; it means nothing beside a score from another set */
    const struct scoring_part *const *parts;
    size_t part_count;
    const char *ineligibility_reason; /* free text: do not branch on it */
};

enum scoring_cache_state {
    SCORING_CACHE_UNSPECIFIED = 0, /* not given, or newer than this library */
    SCORING_CACHE_MISS = 1,
    SCORING_CACHE_HIT = 2,
    SCORING_CACHE_STALE = 3
};

struct scoring_ranking {
    const struct scoring_row *const *ranked; /* best first */
    size_t ranked_count;
    const struct scoring_row *const *excluded;
    size_t excluded_count;
    const char *strategy;
    const char *generated_at; /* RFC 3339, as the scheduler gave it */
    enum scoring_cache_state cache_state;
    uint32_t age_seconds;
    int64_t fetched_at_ns;
    /* The set that was ranked; from scoring_list_rankings only. */
    const struct scoring_candidate *const *candidates;
    size_t candidate_count;
    const char *observed_at; /* RFC 3339, of the oldest load behind the ranked rows; or "" */
};

/* One set of a batch. */
struct scoring_outcome {
    const struct scoring_ranking *ranking; /* NULL if this set failed */
    struct scoring_error error;
};

struct scoring_verdict {
    const char *namespace_name;
    const char *name;
    const char *budget; /* for a protected pod: the budget that protects it */
    const char *reason; /* for a protected pod: a word from disruption.proto; more may be added */
};

/* Amounts are cores for "cpu", bytes for "memory", and otherwise counts. All are finite. */
struct scoring_resource {
    const char *name;
    bool has_capacity, has_used;
    double capacity, used;
    double reserved;  /* by scoring_place */
    double limit;     /* the percentage of the capacity past which nothing is placed */
    double committed; /* by Poolboy, and not yet shown in `used` */
    bool optional;    /* it counts only for work that asks for it, and not in the score */
};

/* An amount of one resource, in the same units. */
struct scoring_size {
    const char *resource;
    double amount;
};

/* Nodes that ordinary work cannot use, for one reason. */
struct scoring_left_out {
    const char *reason; /* free text: do not branch on it */
    uint32_t count;
    const char *const *names; /* of the first few */
    size_t name_count;
};

struct scoring_nodes {
    uint32_t usable;
    const struct scoring_left_out *const *left_out;
    size_t left_out_count;
};

struct scoring_cluster_drain {
    const char *reason;
    const char *by; /* the name of the key; "" for the overrides file */
    int64_t since_ns;
    int64_t until_ns; /* 0 if it lasts until scoring_undrain */
};

struct scoring_cluster {
    const char *name; /* never empty */
    bool has_score;
    bool has_eligible; /* false if only the scheduler could say, and there is no ranking */
    bool eligible;
    double score;                     /* finite; it compares with the others in the same fleet */
    const char *ineligibility_reason; /* free text: do not branch on it */
    const struct scoring_label *const *labels;
    size_t label_count;
    int64_t observed_at_ns; /* when its load was measured */
    const struct scoring_resource *const *resources;
    size_t resource_count;
    const struct scoring_cluster_drain *drain; /* NULL unless it is drained */
    const char *figures_error;                 /* why its figures are missing or too old */
    const char *figures_warning;               /* why they may not be current or whole */
    bool figures_stale;                        /* the last poll had none, so it goes last */
    const char *const *missing_series;
    size_t missing_series_count;
    const struct scoring_nodes *nodes;              /* NULL where they are not known */
    const struct scoring_size *const *largest_work; /* the largest single pod or VM that fits */
    size_t largest_work_count;
    const char *placement_error; /* why all ordinary work would be refused here */
};

struct scoring_fleet {
    const struct scoring_cluster *const *clusters; /* best first */
    size_t cluster_count;
    /* Of the ranking that gave the scores; all zero if there is none. */
    enum scoring_cache_state cache_state;
    uint32_t age_seconds;
    int64_t fetched_at_ns;
    const char *ranking_error;  /* why there is none */
    const char *capacity_error; /* what is wrong with the capacity file or its Prometheus */
};

struct scoring_rejection {
    const char *name;
    const char *reason; /* free text: do not branch on it */
};

struct scoring_cluster_count {
    const char *name;
    uint32_t count;
};

struct scoring_placement {
    const char *cluster; /* empty only when a booking is repeated after its last seat was taken */
    const char *id;      /* for scoring_release; "" for a dry run */
    int64_t expires_at_ns;
    const char *const *alternatives; /* the other clusters that fit, best first */
    size_t alternative_count;
    const struct scoring_rejection *const *rejected;
    size_t rejected_count;
    bool has_fits_node; /* false where the cluster's nodes are not known */
    bool fits_node;     /* each part of the work has a node with room */
    const struct scoring_cluster_count *const *clusters; /* with a count: how many go where */
    size_t cluster_count;
};

struct scoring_reservation {
    const char *id;
    const char *cluster;
    const char *owner; /* the name of the key that placed it */
    const char *request_id;
    const struct scoring_size *const *resources; /* of one of the work */
    size_t resource_count;
    int64_t start_ns; /* of a booking */
    int64_t expires_at_ns;
    uint32_t count;                                      /* as it was asked for, or 0 */
    const struct scoring_cluster_count *const *clusters; /* the seats that are not yet taken */
    size_t cluster_count;
    const char *booking; /* the placement whose seat this is */
    const char *pool;
    const char *fit_error; /* why a booking no longer fits */
};

/* Unless error.code is SCORING_OK, and for the fields of other RPCs, everything is zero. */
struct scoring_result {
    struct scoring_error error;

    /* scoring_evaluate, scoring_watch_rankings */
    const struct scoring_ranking *ranking;

    /* scoring_batch_evaluate: one for each set, in order */
    const struct scoring_outcome *const *outcomes;
    size_t outcome_count;

    /* scoring_list_rankings */
    const struct scoring_ranking *const *rankings;
    size_t ranking_count;
    const char *next_page_token; /* "" on the last page */

    /* scoring_filter_victims: each list in the order of the request */
    const struct scoring_verdict *const *victims;
    size_t victim_count;
    const struct scoring_verdict *const *protected_pods;
    size_t protected_count;
    bool filtered; /* false if the filter is off for this action, so that every pod may go */

    /* scoring_check_health */
    bool serving;

    /* scoring_invalidate: the number of rankings. scoring_undrain: 1 if there was a drain */
    uint32_t removed;

    /* scoring_list_clusters, scoring_watch_clusters */
    const struct scoring_fleet *fleet;

    /* scoring_drain */
    const struct scoring_cluster_drain *drain;
    bool persistent; /* false if it ends with the proxy's process */

    /* scoring_drain, scoring_undrain: what to tell the operator; often "" */
    const char *warning;

    /* scoring_place */
    const struct scoring_placement *placement;

    /* scoring_drain, scoring_undrain, scoring_release, scoring_set_hold: the cluster concerned */
    const char *cluster;

    /* scoring_set_hold */
    int64_t expires_at_ns;

    /* scoring_list_placements */
    const struct scoring_reservation *const *reservations;
    size_t reservation_count;
};

/* Calls */

/*
 * The functions that start a call return NULL only when memory runs out; any other failure is the
 * call's result. `timeout_ms` covers connecting and sending again; 0 means 10 s.
 */
struct scoring_call;

SCORING_API struct scoring_call *scoring_evaluate(struct scoring_client *client,
                                                  const struct scoring_candidate *candidates,
                                                  size_t count, uint32_t timeout_ms);
/* With `merge`, the union is ranked as one set, so that scores compare across the outcomes. */
SCORING_API struct scoring_call *scoring_batch_evaluate(struct scoring_client *client,
                                                        const struct scoring_set *sets,
                                                        size_t count, bool merge,
                                                        uint32_t timeout_ms);
/*
 * The same two, where a cached ranking older than `max_age_ms` is fetched again. If the scheduler
 * then fails, the old one still comes, as SCORING_CACHE_STALE. 0 leaves it to the cache's TTL.
 */
SCORING_API struct scoring_call *scoring_evaluate_fresh(struct scoring_client *client,
                                                        const struct scoring_candidate *candidates,
                                                        size_t count, uint32_t max_age_ms,
                                                        uint32_t timeout_ms);
SCORING_API struct scoring_call *
scoring_batch_evaluate_fresh(struct scoring_client *client, const struct scoring_set *sets,
                             size_t count, bool merge, uint32_t max_age_ms, uint32_t timeout_ms);
/* One page of the cache. `cluster` and `page_token` may be NULL, and `page_size` 0. */
SCORING_API struct scoring_call *scoring_list_rankings(struct scoring_client *client,
                                                       const char *cluster, uint32_t page_size,
                                                       const char *page_token, uint32_t timeout_ms);
/*
 * Has a result for the ranking as it is and for each change, of which a slow reader gets the
 * latest. Its last result is an error: start another to go on, after a pause. `timeout_ms` limits
 * the wait for the first ranking only.
 */
SCORING_API struct scoring_call *scoring_watch_rankings(struct scoring_client *client,
                                                        const struct scoring_candidate *candidates,
                                                        size_t count, uint32_t timeout_ms);
/* Drops the cached rankings that hold `cluster`, or all for NULL; "" fails. Needs an admin key. */
SCORING_API struct scoring_call *scoring_invalidate(struct scoring_client *client,
                                                    const char *cluster, uint32_t timeout_ms);
/*
 * Earlier pods spend a budget first. To stay within the proxy's 1 MiB a request, split a list only
 * between namespaces: each call starts with whole budgets.
 */
SCORING_API struct scoring_call *scoring_filter_victims(struct scoring_client *client,
                                                        enum scoring_action action,
                                                        const struct scoring_pod *pods,
                                                        size_t count, uint32_t timeout_ms);
/* gRPC's health check, which needs no key. `service` is NULL for the proxy as a whole. */
SCORING_API struct scoring_call *scoring_check_health(struct scoring_client *client,
                                                      const char *service, uint32_t timeout_ms);

/* Every cluster that the proxy knows. It succeeds while the scheduler is down, too. */
SCORING_API struct scoring_call *scoring_list_clusters(struct scoring_client *client,
                                                       uint32_t timeout_ms);
/* As scoring_watch_rankings, for the whole fleet. */
SCORING_API struct scoring_call *scoring_watch_clusters(struct scoring_client *client,
                                                        uint32_t timeout_ms);
/*
 * Excludes a cluster for `duration_seconds`, or with 0 until scoring_undrain. `force` accepts a
 * name that the proxy does not know. `reason` may be NULL. Both need an admin key.
 */
SCORING_API struct scoring_call *scoring_drain(struct scoring_client *client, const char *cluster,
                                               const char *reason, uint32_t duration_seconds,
                                               bool force, uint32_t timeout_ms);
SCORING_API struct scoring_call *scoring_undrain(struct scoring_client *client, const char *cluster,
                                                 uint32_t timeout_ms);
/* Chooses a cluster and reserves the load. SCORING_FAILED_PRECONDITION if none fits. */
SCORING_API struct scoring_call *
scoring_place(struct scoring_client *client, const struct scoring_work *work, uint32_t timeout_ms);
SCORING_API struct scoring_call *scoring_place_with(struct scoring_client *client,
                                                    const struct scoring_work *work,
                                                    const struct scoring_place_options *options,
                                                    uint32_t timeout_ms);
/* Ends a reservation. Needs the key that placed it, or an admin key. */
SCORING_API struct scoring_call *scoring_release(struct scoring_client *client, const char *id,
                                                 uint32_t timeout_ms);
/*
 * Sets the time that a reservation has left, with the same keys. 0 says that the work has started,
 * so that the next figures end the reservation.
 */
SCORING_API struct scoring_call *scoring_set_hold(struct scoring_client *client, const char *id,
                                                  uint32_t hold_seconds, uint32_t timeout_ms);
/* Who holds what, where, and until when. */
SCORING_API struct scoring_call *scoring_list_placements(struct scoring_client *client,
                                                         uint32_t timeout_ms);

/*
 * Blocks until the call has a result that was not yet given, or returns the last one again if the
 * call is over. Other calls make progress meanwhile. Never NULL, even when `call` is. The result
 * is valid until the call gives its next one or is freed.
 */
SCORING_API const struct scoring_result *scoring_wait(struct scoring_call *call);

/*
 * Runs inside scoring_client_process or scoring_wait, and nowhere else. It may start calls and free
 * any call, its own too. It must not call those two functions, or free the client. The result is
 * valid until the call gives its next one or is freed.
 */
typedef void scoring_callback(void *context, const struct scoring_result *result);
/*
 * Has the call's results passed to `callback`, in place of scoring_wait; NULL undoes that. False
 * only if `call` is NULL, and then no callback will come.
 */
SCORING_API bool scoring_notify(struct scoring_call *call, scoring_callback *callback,
                                void *context);

/* A call lasts until it or its client is freed. One under way is cancelled. NULL is fine. */
SCORING_API void scoring_call_free(struct scoring_call *call);

#ifdef __cplusplus
}
#endif

#endif
