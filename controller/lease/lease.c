#include "lease/lease.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "base/text.h"
#include "io/timer.h"

/* However long the Lease, a dead API server must not hold up our exit for long. */
#define RELEASE_TIMEOUT_MAX (10 * SECOND)

const struct kube_resource lease_resource = {"coordination.k8s.io/v1", "leases"};

struct lease {
    struct kube_client *client;
    struct lease_options options;
    char *identity;
    struct election election;
    struct timer *next_try, *term_end;
    struct kube_call *call;
    cJSON *held;               /* the Lease as we last stored it; or NULL */
    struct lease_record claim; /* the one in flight */
    nanos claim_sent_at;       /* 0 if we never tried */
    bool skipped_read;         /* the claim was made on `held` */
    bool announced;            /* what on_change was last told */
    bool retried_release;
    struct error last_failure;
    void (*on_released)(void *context);
};

static void start_call(struct lease *lease, enum kube_verb verb, const cJSON *body,
                       void (*on_done)(void *, const struct kube_response *))
{
    nanos timeout = lease->options.timings.renew_deadline / 2;
    struct kube_request request = {
        .verb = verb,
        .resource = lease_resource,
        .namespace = lease->options.namespace,
        .name = verb == KUBE_CREATE ? NULL : lease->options.name,
        .body = body,
        .timeout = lease->on_released != NULL ? MIN(timeout, RELEASE_TIMEOUT_MAX) : timeout,
        .on_done = on_done,
        .context = lease,
    };
    lease->call = kube_call_start(lease->client, &request);
}

static cJSON *new_object(const char *name)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "apiVersion", lease_resource.api_version);
    cJSON_AddStringToObject(object, "kind", "Lease");
    cJSON_AddStringToObject(cJSON_AddObjectToObject(object, "metadata"), "name", name);
    return object;
}

/* `stored` carries its resourceVersion, so of two that write at once only one succeeds. */
static void start_write(struct lease *lease, const cJSON *stored, const struct lease_record *record,
                        void (*on_done)(void *, const struct kube_response *))
{
    AUTO_JSON cJSON *object =
        stored != NULL ? cJSON_Duplicate(stored, true) : new_object(lease->options.name);
    lease_record_write(record, object);
    start_call(lease, stored != NULL ? KUBE_UPDATE : KUBE_CREATE, object, on_done);
}

static void announce(void *context)
{
    struct lease *lease = context;
    bool leads = lease_leads(lease);
    if (leads == lease->announced) {
        return;
    }
    lease->announced = leads;
    if (leads) {
        log_info("became the leader", LOG_TEXT("identity", lease->identity));
    } else {
        log_warn("lost the Lease; writing nothing until it is ours again");
    }
    lease->options.on_change(lease->options.context, leads);
}

static void try_later(struct lease *lease, const struct kube_response *response)
{
    const char *failure = response->status == 409 ? NULL : response->failure;
    if (failure != NULL && !text_equal(failure, lease->last_failure.message)) {
        log_warn("cannot take or renew the Lease", LOG_TEXT("namespace", lease->options.namespace),
                 LOG_TEXT("name", lease->options.name), LOG_TEXT("error", failure));
    }
    error_set(&lease->last_failure, "%s", failure != NULL ? failure : "");
    nanos delay = election_delay(&lease->election, clock_now());
    timer_start(lease->next_try,
                MAX(delay, MIN(response->retry_after, lease->options.timings.renew_deadline / 2)));
}

static void on_next_try(void *context);

static void on_claimed(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    /* If the last term lapsed while we were paused, this one is a new term. */
    announce(lease);
    if (response->failure == NULL) {
        lease->held = cJSON_Duplicate(response->object, true);
        election_won(&lease->election, &lease->claim, lease->claim_sent_at);
        timer_start(lease->term_end, MAX(lease->election.leads_until - clock_now(), 0));
        announce(lease);
    } else if (lease->skipped_read && (response->status == 409 || response->status == 404)) {
        on_next_try(lease);
        return;
    }
    try_later(lease, response);
}

static void start_claim(struct lease *lease, const cJSON *stored)
{
    lease->claim = election_claim(&lease->election, clock_wall());
    lease->claim_sent_at = clock_now();
    start_write(lease, stored, &lease->claim, on_claimed);
}

static void on_read(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    bool found = response->failure == NULL;
    if (!found && response->status != 404) {
        try_later(lease, response);
        return;
    }
    struct lease_record record = lease_record_read(found ? response->object : NULL);
    bool new_holder = !text_equal(record.holder, lease->election.seen.holder);
    election_observe(&lease->election, found ? &record : NULL, clock_now());
    announce(lease);
    if (!election_may_claim(&lease->election, clock_now())) {
        if (found && new_holder) {
            log_info("standing by", LOG_TEXT("leader", record.holder));
        }
        try_later(lease, response);
        return;
    }
    start_claim(lease, found ? response->object : NULL);
}

/* A renewal needs no read, which on a slow API server could cost us the term. */
static void on_next_try(void *context)
{
    struct lease *lease = context;
    AUTO_JSON cJSON *held = lease->held;
    lease->held = NULL;
    lease->skipped_read = held != NULL && lease_leads(lease);
    if (lease->skipped_read) {
        start_claim(lease, held);
    } else {
        start_call(lease, KUBE_GET, NULL, on_read);
    }
}

static char *new_identity(void)
{
    char host[128] = "";
    if (gethostname(host, sizeof host - 1) != 0) {
        host[0] = '\0';
    }
    struct random random = random_from_system();
    return mem_format("%s_%016" PRIx64, host, random_next(&random));
}

struct lease *lease_new(struct kube_client *client, const struct lease_options *options)
{
    struct lease *lease = mem_alloc(sizeof *lease);
    lease->client = client;
    lease->options = *options;
    lease->identity = new_identity();
    lease->election = (struct election){.identity = lease->identity, .timings = options->timings};
    lease->next_try = timer_new(kube_client_loop(client), on_next_try, lease);
    lease->term_end = timer_new(kube_client_loop(client), announce, lease);
    on_next_try(lease);
    return lease;
}

void lease_free(struct lease *lease)
{
    if (lease == NULL) {
        return;
    }
    kube_call_cancel(lease->call);
    timer_free(lease->next_try);
    timer_free(lease->term_end);
    cJSON_Delete(lease->held);
    free(lease->identity);
    free(lease);
}

bool lease_leads(const struct lease *lease)
{
    return election_leads(&lease->election, clock_now());
}

static void finish_release(void *context)
{
    struct lease *lease = context;
    lease->on_released(lease->options.context);
}

static void on_read_to_resign(void *context, const struct kube_response *response);

static void on_resigned(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    lease->call = NULL;
    /* The claim that we cancelled can land even after our read. */
    if (response->status == 409 && !lease->retried_release) {
        lease->retried_release = true;
        start_call(lease, KUBE_GET, NULL, on_read_to_resign);
        return;
    }
    if (response->failure != NULL && response->status != 404) {
        log_warn("cannot release the Lease; it will expire", LOG_TEXT("error", response->failure));
    }
    finish_release(lease);
}

static void on_read_to_resign(void *context, const struct kube_response *response)
{
    struct lease *lease = context;
    if (response->failure != NULL ||
        !text_equal(lease_record_read(response->object).holder, lease->identity)) {
        on_resigned(lease, response);
        return;
    }
    start_write(lease, response->object, &lease->claim, on_resigned);
}

void lease_release(struct lease *lease, void (*done)(void *context))
{
    lease->on_released = done;
    lease->claim = election_resign(&lease->election, clock_wall());
    kube_call_cancel(lease->call);
    lease->call = NULL;
    timer_stop(lease->term_end);
    timer_free(lease->next_try);
    lease->next_try = timer_new(kube_client_loop(lease->client), finish_release, lease);
    if (lease->claim_sent_at == 0) {
        timer_start(lease->next_try, 0);
    } else {
        /* Read first: the claim that we just cancelled may have landed. */
        start_call(lease, KUBE_GET, NULL, on_read_to_resign);
    }
}
