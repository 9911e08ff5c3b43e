#include "state/sync.h"

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/metrics.h"
#include "base/random.h"
#include "io/timer.h"

/* Bounds the harm of a change that the store's watch missed. */
#define REREAD_INTERVAL (10 * SECOND)
#define CONFLICT_BACKOFF (10 * MILLISECOND)
#define CONFLICT_BACKOFF_MAX (200 * MILLISECOND)
#define FAILURE_BACKOFF (250 * MILLISECOND)
#define FAILURE_BACKOFF_MAX (2 * SECOND)
/* Racing replicas do not lose this often in a row. A lock that is never released does. */
#define CONFLICTS_MAX 40

enum phase {
    PHASE_IDLE,
    PHASE_READING,
    PHASE_WRITING
};

STAILQ_HEAD(transactions, transaction);

/* Times are by clock_now(), except those that go to the records. */
struct sync {
    const struct sync_rules *rules;
    struct sync_listener listener;
    struct store *store;
    struct timer *timer;
    struct random random;

    struct document document;
    bool has_unstored;
    bool has_failed_write;            /* only another write can show that the store works again */
    struct transactions transactions; /* oldest first */

    enum phase phase;
    struct document draft; /* being written, if there are transactions in the write */
    uint64_t seen_digest;  /* of bytes that need not be merged again */
    size_t write_size;
    nanos write_cost;        /* how much of the rate the write under way uses up */
    nanos read_at, write_at; /* when the next read is due, and the next write allowed */
    nanos retry_at;
    unsigned conflicts, failures;
    bool is_flushing, is_stopped;

    struct error damage; /* empty if there is none */
    size_t stored_size, writes, dropped;
};

static bool is_damaged(const struct sync *sync)
{
    return sync->damage.message[0] != '\0';
}

static bool wants_to_write(const struct sync *sync)
{
    return !STAILQ_EMPTY(&sync->transactions) ||
           ((sync->has_unstored || sync->has_failed_write) && !is_damaged(sync));
}

static nanos next_exchange_at(const struct sync *sync)
{
    nanos due = wants_to_write(sync) ? MIN(sync->read_at, sync->write_at) : sync->read_at;
    return MAX(due, sync->retry_at);
}

static void schedule(struct sync *sync)
{
    const struct transaction *oldest = STAILQ_FIRST(&sync->transactions);
    nanos at = oldest != NULL ? oldest->deadline : INT64_MAX;
    if (sync->phase == PHASE_IDLE) {
        at = MIN(at, next_exchange_at(sync));
    }
    if (at != INT64_MAX) {
        timer_start(sync->timer, at - clock_now());
    }
}

static void end_oldest_transaction(struct sync *sync, const char *failure)
{
    struct transaction *transaction = STAILQ_FIRST(&sync->transactions);
    STAILQ_REMOVE_HEAD(&sync->transactions, link);
    transaction->done(transaction, failure);
}

static void fail_transactions(struct sync *sync, const char *failure)
{
    while (!STAILQ_EMPTY(&sync->transactions)) {
        end_oldest_transaction(sync, failure);
    }
}

static void trim(struct sync *sync)
{
    sync->dropped += records_trim(&sync->document.records, &sync->rules->limits, clock_wall());
}

/* Between writes the records may reach twice their limits, which keeps trimming rare. */
static void trim_if_large(struct sync *sync)
{
    const struct record_limits *limits = &sync->rules->limits;
    const struct records *records = &sync->document.records;
    if (records->bytes > 2 * limits->bytes ||
        (limits->counted_kind != NULL &&
         map_count(records_of(records, limits->counted_kind)) > 2 * limits->count)) {
        trim(sync);
    }
}

/*
 * Merges what the store now holds, and notes whether it lacks any of our records. Empties `stored`.
 * True if it had a record that is new to us.
 */
static bool merge_stored(struct sync *sync, struct document *stored)
{
    struct records *ours = &sync->document.records;
    const struct record_limits *limits = &sync->rules->limits;
    nanos now = clock_wall();
    bool has_news = false;
    RECORDS_EACH (entry, &stored->records) {
        const struct record *theirs = entry.value;
        /* Even an expired one ends the record that we have held through a long absence. */
        bool matters = !record_has_expired(theirs, limits, now) ||
                       records_get(ours, theirs->head.kind, theirs->head.key) != NULL;
        if (matters && records_wants(ours, theirs)) {
            records_merge(ours, record_copy(theirs));
            has_news = true;
            if (sync->listener.on_record != NULL) {
                sync->listener.on_record(sync->listener.context, theirs);
            }
        }
    }
    sync->has_unstored = false;
    RECORDS_EACH (entry, ours) {
        sync->has_unstored |= records_wants(&stored->records, entry.value) &&
                              !record_has_expired(entry.value, limits, now);
    }
    cJSON_Delete(sync->document.extras);
    sync->document.extras = cJSON_Duplicate(stored->extras, true);
    document_free(stored);
    trim_if_large(sync);
    if (has_news && sync->listener.on_merged != NULL) {
        sync->listener.on_merged(sync->listener.context);
    }
    return has_news;
}

static void take_bytes(struct sync *sync, struct slice bytes)
{
    uint64_t digest = hash_bytes(bytes.data, bytes.len);
    if (digest == sync->seen_digest) {
        return;
    }
    sync->seen_digest = digest;
    sync->stored_size = bytes.len;
    struct document stored = {0};
    struct error error;
    if (!format_read(bytes, sync->rules->is_gzip, &stored, &error)) {
        log_error("the stored state cannot be read, and is left as it is",
                  LOG_TEXT("store", sync->store->name), LOG_TEXT("error", error.message));
        error_set(&sync->damage, "%s cannot be read: %s; to go on, keep a copy and delete it",
                  sync->store->name, error.message);
    } else if (is_damaged(sync)) {
        log_info("the stored state can be read again", LOG_TEXT("store", sync->store->name));
        sync->damage.message[0] = '\0';
    }
    bool was_complete = !sync->has_unstored;
    /* With news, it is another replica's write, which may have trimmed records to make room. */
    bool has_news = merge_stored(sync, &stored);
    if (was_complete && !has_news && sync->has_unstored && !is_damaged(sync)) {
        log_warn("the store has lost records, which will be written back",
                 LOG_TEXT("store", sync->store->name));
    }
}

static void apply_transactions(struct sync *sync, nanos now)
{
    records_merge_all(&sync->draft.records, &sync->document.records);
    sync->draft.extras = cJSON_Duplicate(sync->document.extras, true);
    struct transaction *transaction = NULL;
    STAILQ_FOREACH (transaction, &sync->transactions, link) {
        transaction->apply(transaction, &sync->draft.records, now);
        transaction->is_in_write = true;
    }
}

static void confirm_transactions(struct sync *sync)
{
    if (sync->draft.records.count > 0) {
        merge_stored(sync, &sync->draft);
    }
    while (!STAILQ_EMPTY(&sync->transactions) && STAILQ_FIRST(&sync->transactions)->is_in_write) {
        end_oldest_transaction(sync, NULL);
    }
}

static void start_write(struct sync *sync)
{
    const struct sync_rules *rules = sync->rules;
    nanos now = clock_wall();
    struct document *document = &sync->document;
    if (!STAILQ_EMPTY(&sync->transactions)) {
        trim(sync);
        apply_transactions(sync, now);
        document = &sync->draft;
    }
    AUTO_BUF struct buf bytes = {0};
    sync->dropped += format_write(&bytes, document, rules->is_gzip, &rules->limits, now);
    sync->has_unstored = false;
    sync->seen_digest = hash_bytes(bytes.data, bytes.len);
    sync->write_size = bytes.len;
    sync->write_cost =
        MAX(rules->write_interval, (nanos)(bytes.len * SECOND / rules->bytes_per_second));
    sync->phase = PHASE_WRITING;
    sync->store->write(sync->store, buf_slice(&bytes));
}

static void back_off(struct sync *sync, unsigned count, nanos first, nanos most)
{
    sync->read_at = 0;
    sync->retry_at = clock_now() + random_backoff(&sync->random, count, first, most);
}

static void on_failure(struct sync *sync, const char *failure)
{
    if (sync->failures++ == 0) {
        log_warn("cannot use the state's store; serving from memory and trying again",
                 LOG_TEXT("store", sync->store->name), LOG_TEXT("error", failure));
    }
    sync->has_failed_write |= sync->phase == PHASE_WRITING;
    struct error error;
    error_set(&error, "%s: %s", sync->store->name, failure);
    back_off(sync, sync->failures, FAILURE_BACKOFF, FAILURE_BACKOFF_MAX);
    sync->is_flushing = false;
    fail_transactions(sync, error.message);
}

static void on_success(struct sync *sync)
{
    /* A read proves nothing about a store that has been refusing writes. */
    if (!wants_to_write(sync) || sync->phase == PHASE_WRITING) {
        if (sync->failures > 0) {
            log_info("the state's store works again", LOG_TEXT("store", sync->store->name));
        }
        sync->conflicts = sync->failures = 0;
    }
    sync->is_flushing &= wants_to_write(sync);
}

static void on_store_done(void *context, const struct store_result *result)
{
    struct sync *sync = context;
    if (sync->phase == PHASE_WRITING && result->outcome != STORE_CONFLICT) {
        /* A write that failed counts too, since the store may have done all the work. */
        sync->write_at = MAX(sync->write_at, clock_now() - sync->rules->burst) + sync->write_cost;
    }
    if (sync->phase == PHASE_WRITING && result->outcome != STORE_DONE) {
        sync->seen_digest = 0;
        sync->has_unstored = true;
    }
    if (result->outcome == STORE_FAILED) {
        on_failure(sync, result->failure);
    } else if (result->outcome == STORE_CONFLICT) {
        if (++sync->conflicts < CONFLICTS_MAX) {
            back_off(sync, sync->conflicts, CONFLICT_BACKOFF, CONFLICT_BACKOFF_MAX);
        } else {
            on_failure(sync, "another writer keeps it busy");
        }
    } else if (sync->phase == PHASE_WRITING) {
        sync->writes++;
        sync->has_failed_write = false;
        sync->stored_size = sync->write_size;
        confirm_transactions(sync);
        on_success(sync);
    } else {
        take_bytes(sync, result->bytes);
        if (is_damaged(sync)) {
            fail_transactions(sync, sync->damage.message);
        } else if (wants_to_write(sync) && clock_now() >= sync->write_at) {
            start_write(sync);
            return;
        }
        on_success(sync);
    }
    document_free(&sync->draft);
    sync->phase = PHASE_IDLE;
    schedule(sync);
}

static void on_store_change(void *context)
{
    struct sync *sync = context;
    sync->read_at = 0;
    schedule(sync);
}

static void on_timer(void *context)
{
    struct sync *sync = context;
    nanos now = clock_now();
    while (!STAILQ_EMPTY(&sync->transactions) &&
           STAILQ_FIRST(&sync->transactions)->deadline <= now) {
        AUTO_FREE char *failure = mem_format("%s is too slow", sync->store->name);
        end_oldest_transaction(sync, failure);
    }
    if (sync->phase == PHASE_IDLE && next_exchange_at(sync) <= now) {
        sync->read_at = now + REREAD_INTERVAL;
        sync->phase = PHASE_READING;
        sync->store->read(sync->store);
    }
    schedule(sync);
}

struct sync *sync_new(uv_loop_t *loop, const struct sync_rules *rules, struct store *store,
                      const struct sync_listener *listener)
{
    struct sync *sync = mem_alloc(sizeof *sync);
    sync->rules = rules;
    sync->listener = *listener;
    sync->store = store;
    sync->random = random_from_system();
    sync->write_at = clock_now() - rules->burst;
    STAILQ_INIT(&sync->transactions);
    if (store != NULL) {
        store->listener = (struct store_listener){on_store_done, on_store_change, sync};
        sync->timer = timer_new(loop, on_timer, sync);
        sync_flush(sync);
    }
    return sync;
}

void sync_stop(struct sync *sync)
{
    sync->is_stopped = true;
    fail_transactions(sync, "the proxy is shutting down");
    if (sync->store != NULL) {
        sync->store->free(sync->store);
        timer_free(sync->timer);
        sync->store = NULL;
    }
}

void sync_free(struct sync *sync)
{
    if (sync != NULL) {
        sync_stop(sync);
        document_free(&sync->document);
        document_free(&sync->draft);
        free(sync);
    }
}

const struct records *sync_records(const struct sync *sync)
{
    return &sync->document.records;
}

void sync_put(struct sync *sync, struct record *record)
{
    if (records_merge(&sync->document.records, record) && sync->store != NULL &&
        !sync->has_unstored) {
        sync->has_unstored = true;
        schedule(sync);
    }
    trim_if_large(sync);
}

void sync_commit(struct sync *sync, struct transaction *transaction)
{
    transaction->deadline = clock_now() + SYNC_TRANSACTION_TIMEOUT;
    transaction->is_in_write = false;
    STAILQ_INSERT_TAIL(&sync->transactions, transaction, link);
    if (sync->is_stopped) {
        sync_stop(sync);
    } else if (sync->store == NULL) {
        apply_transactions(sync, clock_wall());
        confirm_transactions(sync);
    } else {
        sync->retry_at = MIN(sync->retry_at, clock_now() + FAILURE_BACKOFF);
        schedule(sync);
    }
}

void sync_flush(struct sync *sync)
{
    if (sync->store != NULL) {
        sync->is_flushing = true;
        sync->read_at = sync->write_at = MIN(sync->write_at, clock_now());
        sync->retry_at = sync->write_cost = 0;
        schedule(sync);
    }
}

bool sync_is_flushing(const struct sync *sync)
{
    return sync->is_flushing;
}

void sync_write_metrics(struct buf *out, struct sync *const *syncs, size_t count)
{
    static const struct metric metrics[] = {
        {"scoring_proxy_state_up", METRIC_GAUGE,
         .help = "1 while the document's store can be read, written and watched."},
        {"scoring_proxy_state_damaged", METRIC_GAUGE,
         .help = "1 while the stored document is damaged, or is from a later release."},
        {"scoring_proxy_state_bytes", METRIC_GAUGE, .help = "The size of the stored document."},
        {"scoring_proxy_state_writes_total", METRIC_COUNTER, .help = "Writes that were stored."},
        {"scoring_proxy_state_dropped_records_total", METRIC_COUNTER,
         .help = "Records that were left out to keep the document within its limits."},
    };
    for (size_t row = 0; row < ARRAY_LEN(metrics); row++) {
        metrics_header(out, &metrics[row]);
        for (size_t i = 0; i < count; i++) {
            const struct sync *sync = syncs[i];
            const size_t values[ARRAY_LEN(metrics)] = {
                sync->failures == 0 && !sync->store->is_blind, is_damaged(sync), sync->stored_size,
                sync->writes, sync->dropped};
            metrics_value(out, &metrics[row], LABELS({"document", sync->rules->name}),
                          (double)values[row]);
        }
    }
}
