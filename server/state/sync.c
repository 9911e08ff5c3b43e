#include "state/sync.h"

#include <assert.h>

#include "base/hash.h"
#include "base/limiter.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/metrics.h"
#include "base/random.h"
#include "io/timer.h"
#include "state/turns.h"

/* Bounds the harm of a change that the store's watch missed. */
#define REREAD_INTERVAL (10 * SECOND)
#define CONFLICT_BACKOFF (2 * MILLISECOND)
#define CONFLICT_BACKOFF_MAX (200 * MILLISECOND)
#define FAILURE_BACKOFF (250 * MILLISECOND)
#define FAILURE_BACKOFF_MAX (2 * SECOND)
/* Racing replicas do not lose this often in a row. A lock that is never released does. */
#define CONFLICTS_MAX 40
#define CONFLICTS_BEFORE_ASKING 2
#define CLOCK_SKEW_MAX MINUTE

const char sync_is_full[] = "the stored state is full";

/*
 *   IDLE ─▶ READING ─▶ IDLE or WRITING
 *   IDLE ─▶ WRITING ─▶ IDLE            if nobody is known to have written since we last did either
 */
enum phase {
    PHASE_IN_MEMORY, /* there is no store */
    PHASE_IDLE,
    PHASE_READING,
    PHASE_WRITING,
    PHASE_STOPPED,
};

/* Each write of an exact document adds 1 to `serial`. One that was lost starts a new lineage. */
struct ancestry {
    double lineage, serial; /* both 0 if the header has none */
    nanos seen_at;          /* by clock_wall() */
    bool was_restored;      /* the store has since gone back to a lower serial */
};

/* Times are by clock_now(), except those that go to the records. */
struct sync {
    struct sync_rules rules;
    struct {
        struct sync_listener *items;
        size_t count, capacity;
    } listeners;
    struct store *store;
    struct timer *timer;
    struct random random;

    struct document document;
    struct ancestry ancestry;
    bool has_read, has_unstored;
    bool has_failed_write; /* only another write can show that the store works again */
    STAILQ_HEAD(, transaction) transactions; /* oldest first */
    size_t waiting;                          /* how many they are */
    size_t batch_max; /* how many are decided together; it halves when their changes do not fit */

    enum phase phase;
    struct record_changes changes; /* in the write under way */
    uint64_t seen_digest;          /* of bytes that need not be merged again */
    size_t write_size, write_dropped;
    nanos write_started;
    nanos read_at, retry_at; /* when the next read is due, and the next attempt allowed */
    struct limiter writes_allowed;
    unsigned conflicts, failures;
    bool is_flushing;

    struct turns turns;
    struct sync *turns_asked_in; /* or NULL */

    struct error damage; /* empty if there is none */
    size_t stored_size, writes, dropped;
};

#define TELL_LISTENERS(sync, event, ...)                                                           \
    for (size_t each = 0; each < (sync)->listeners.count; each++) {                                \
        const struct sync_listener *listener = &(sync)->listeners.items[each];                     \
        if (listener->event != NULL) {                                                             \
            listener->event(__VA_ARGS__);                                                          \
        }                                                                                          \
    }

static bool is_damaged(const struct sync *sync)
{
    return sync->damage.message[0] != '\0';
}

static bool owes_write(const struct sync *sync)
{
    return (sync->has_unstored || sync->has_failed_write) && !is_damaged(sync);
}

static bool has_work(const struct sync *sync)
{
    return sync->waiting > 0 || owes_write(sync);
}

static nanos write_allowed_at(const struct sync *sync)
{
    return sync->is_flushing ? 0 : MAX(sync->writes_allowed.next, turns_ours_at(&sync->turns));
}

static nanos next_exchange_at(const struct sync *sync)
{
    nanos due = has_work(sync) ? MIN(sync->read_at, write_allowed_at(sync)) : sync->read_at;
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
    sync->waiting--;
    transaction->done(transaction, failure);
}

static void fail_transactions(struct sync *sync, const char *failure)
{
    while (sync->waiting > 0) {
        end_oldest_transaction(sync, failure);
    }
}

/* The exchange that is starting confirms the oldest `count`, and no others. */
static void mark_transactions(struct sync *sync, size_t count)
{
    size_t position = 0;
    struct transaction *transaction = NULL;
    STAILQ_FOREACH (transaction, &sync->transactions, link) {
        transaction->is_confirmed = position++ < count;
    }
}

static void end_confirmed_transactions(struct sync *sync)
{
    while (sync->waiting > 0 && STAILQ_FIRST(&sync->transactions)->is_confirmed) {
        end_oldest_transaction(sync, NULL);
    }
}

/* Between writes the records may reach twice their limits, which keeps trimming rare. */
static void trim_if_large(struct sync *sync)
{
    if (!records_are_within(&sync->document.records, &sync->rules.limits, 2)) {
        sync->dropped += records_trim(&sync->document.records, &sync->rules.limits, clock_wall());
    }
}

/* Takes in the header of an exact document. True if that descends from the last one we saw. */
static bool follow_header(struct sync *sync, const cJSON *header)
{
    struct ancestry *ours = &sync->ancestry;
    struct ancestry theirs = {.seen_at = clock_wall()};
    json_number(header, "lineage", &theirs.lineage);
    json_number(header, "serial", &theirs.serial);
    turns_read_writers(&sync->turns, json_get(header, "writers"), clock_now());
    bool is_same_lineage = theirs.lineage != 0 && theirs.lineage == ours->lineage;
    if (is_same_lineage && (ours->was_restored || theirs.serial < ours->serial)) {
        ours->was_restored = true;
        return false;
    }
    *ours = theirs;
    return is_same_lineage;
}

/* A backup's record that we lack has been pruned since, unless a new replica has just added it. */
static bool is_from_backup(const struct sync *sync, const struct record *record)
{
    return sync->ancestry.was_restored &&
           record->head.written < sync->ancestry.seen_at - CLOCK_SKEW_MAX;
}

static void set_member(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

static void write_header(struct sync *sync)
{
    if (sync->document.extras == NULL) {
        sync->document.extras = cJSON_CreateObject();
    }
    double lineage = sync->ancestry.was_restored ? 0 : sync->ancestry.lineage;
    lineage = lineage != 0 ? lineage : (double)(1 + random_below(&sync->random, UINT32_MAX));
    set_member(sync->document.extras, "lineage", cJSON_CreateNumber(lineage));
    set_member(sync->document.extras, "serial", cJSON_CreateNumber(sync->ancestry.serial + 1));
    set_member(sync->document.extras, "writers", turns_next_writers(&sync->turns));
}

/*
 * Takes in the lines that only the store has, and notes whether it needs any that only we have.
 * True if anything changed.
 */
static bool merge_stored(struct sync *sync, const struct document *stored,
                         const struct map *only_ours)
{
    struct records *ours = &sync->document.records;
    const struct record_limits *limits = &sync->rules.limits;
    nanos now = clock_wall();
    bool replaces_ours = sync->rules.is_exact && !is_damaged(sync) &&
                         follow_header(sync, stored->extras) && !sync->has_unstored;
    bool has_news = false;
    sync->has_unstored = sync->ancestry.was_restored;
    MAP_EACH (entry, only_ours) {
        const struct record *record = entry.value;
        if (!records_wants(&stored->records, record)) {
            continue;
        }
        if (replaces_ours) {
            records_remove(ours, record->head.kind, record->head.key);
            has_news = true;
        } else {
            sync->has_unstored |= !record_has_expired(record, limits, now);
        }
    }
    RECORDS_EACH (entry, &stored->records) {
        const struct record *theirs = entry.value;
        /* Even an expired one ends the record that we have held through a long absence. */
        bool is_over = record_has_expired(theirs, limits, now) || is_from_backup(sync, theirs);
        bool matters = !is_over || records_get(ours, theirs->head.kind, theirs->head.key) != NULL;
        if (matters && records_wants(ours, theirs)) {
            records_merge(ours, record_copy(theirs));
            has_news = true;
            TELL_LISTENERS(sync, on_record, listener->context, theirs)
        }
    }
    cJSON_Delete(sync->document.extras);
    sync->document.extras = cJSON_Duplicate(stored->extras, true);
    trim_if_large(sync);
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
    struct map only_ours = format_known_lines(&sync->document.records);
    struct error error;
    if (!format_read(bytes, sync->rules.is_gzip, &only_ours, &stored, &error)) {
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
    bool has_news = merge_stored(sync, &stored, &only_ours);
    map_free(&only_ours, NULL);
    if (was_complete && !has_news && sync->has_unstored && !is_damaged(sync)) {
        log_warn("the store has lost records, which will be written back",
                 LOG_TEXT("store", sync->store->name));
    }
    bool is_first = !sync->has_read && (!is_damaged(sync) || stored.records.count > 0);
    sync->has_read |= is_first;
    document_free(&stored);
    if (has_news || is_first) {
        TELL_LISTENERS(sync, on_merged, listener->context)
    }
}

/* Leaves the changes in the records, and in `changes`. False if there is nothing to write. */
static bool draft_changes(struct sync *sync, nanos now)
{
    struct records *draft = &sync->document.records;
    records_begin(draft, &sync->changes);
    size_t position = 0;
    struct transaction *transaction = NULL;
    STAILQ_FOREACH (transaction, &sync->transactions, link) {
        if (position++ < sync->batch_max && transaction->apply != NULL) {
            transaction->apply(transaction, draft, now);
        }
    }
    if (sync->changes.count == 0 && !owes_write(sync)) {
        records_roll_back(draft);
        return false;
    }
    TELL_LISTENERS(sync, prune, listener->context, draft)
    return true;
}

static void keep_changes(struct sync *sync)
{
    struct records *records = &sync->document.records;
    for (size_t i = 0; i < sync->changes.count; i++) {
        const struct record_change *change = &sync->changes.items[i];
        if (records_redo(records, change) && change->is_addition) {
            TELL_LISTENERS(sync, on_record, listener->context, change->record)
        }
    }
    if (sync->changes.count > 0) {
        TELL_LISTENERS(sync, on_merged, listener->context)
    }
    record_changes_free(&sync->changes);
}

static void start_read(struct sync *sync)
{
    assert(sync->phase == PHASE_IDLE);
    mark_transactions(sync, sync->batch_max);
    sync->read_at = clock_now() + REREAD_INTERVAL;
    sync->phase = PHASE_READING;
    sync->store->read(sync->store);
}

static void on_success(struct sync *sync)
{
    if (sync->failures > 0) {
        log_info("the state's store works again", LOG_TEXT("store", sync->store->name));
    }
    sync->conflicts = sync->failures = 0;
    sync->batch_max = MIN(2 * sync->batch_max, SYNC_TRANSACTIONS_MAX);
    sync->is_flushing &= has_work(sync);
}

/* A release must not fail because it waited beside a change for which there is no room. */
static void on_full(struct sync *sync)
{
    size_t count = MIN(sync->waiting, sync->batch_max);
    record_changes_free(&sync->changes);
    mark_transactions(sync, 0);
    sync->has_failed_write = false; /* or it would try again at once, and for ever */
    sync->batch_max = MAX(count / 2, 1);
    if (count == 1) {
        end_oldest_transaction(sync, sync_is_full);
    }
}

/*
 * Runs the transactions, and starts the write that they need. A decision that changes nothing is
 * as much an answer, so it too waits for proof that the records were current: a later read.
 */
static void decide(struct sync *sync)
{
    assert(sync->phase == PHASE_IDLE);
    nanos now = clock_wall();
    if (!draft_changes(sync, now)) {
        end_confirmed_transactions(sync);
        sync->read_at = sync->waiting > 0 ? 0 : sync->read_at;
        on_success(sync);
        return;
    }
    if (sync->rules.is_exact) {
        write_header(sync);
    }
    AUTO_BUF struct buf bytes = {0};
    sync->write_dropped =
        format_write(&bytes, &sync->document, sync->rules.is_gzip, &sync->rules.limits, now);
    records_roll_back(&sync->document.records);
    if (sync->rules.is_exact && sync->write_dropped > 0 && !sync->has_unstored) {
        on_full(sync);
        return;
    }
    mark_transactions(sync, sync->batch_max);
    sync->seen_digest = hash_bytes(bytes.data, bytes.len);
    sync->write_size = bytes.len;
    sync->write_started = clock_now();
    sync->has_unstored &= sync->rules.is_exact; /* a put during the write sets it again */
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
    struct error error;
    const char *advice = sync->rules.advice;
    error_set(&error, "%s: %s", advice != NULL ? advice : sync->store->name, failure);
    back_off(sync, sync->failures, FAILURE_BACKOFF, FAILURE_BACKOFF_MAX);
    sync->is_flushing = false;
    fail_transactions(sync, error.message);
}

static void on_conflict(struct sync *sync)
{
    if (++sync->conflicts >= CONFLICTS_MAX) {
        sync->conflicts = 0;
        on_failure(sync, "another writer keeps it busy");
        return;
    }
    back_off(sync, sync->conflicts, CONFLICT_BACKOFF, CONFLICT_BACKOFF_MAX);
    struct sync *other = sync->turns_asked_in;
    if (other != NULL && sync->conflicts >= CONFLICTS_BEFORE_ASKING) {
        nanos now = clock_now();
        struct record *request =
            turns_ask(&sync->turns, sync_records(other), now - sync->write_started, now);
        if (request != NULL) {
            sync_put(other, request);
        }
    }
}

static void end_read(struct sync *sync, const struct store_result *result)
{
    if (result->outcome != STORE_DONE) {
        on_failure(sync, result->failure);
        return;
    }
    take_bytes(sync, result->bytes);
    if (is_damaged(sync)) {
        fail_transactions(sync, sync->damage.message);
    } else if (has_work(sync) && clock_now() >= write_allowed_at(sync)) {
        decide(sync);
    }
    /* A read proves nothing about a store that has been refusing writes. */
    if (sync->phase == PHASE_IDLE && !has_work(sync)) {
        on_success(sync);
    }
}

static void end_write(struct sync *sync, const struct store_result *result)
{
    const struct sync_rules *rules = &sync->rules;
    if (result->outcome != STORE_CONFLICT) {
        /* A write that failed counts too, since the store may have done all the work. */
        nanos by_size = (nanos)(sync->write_size * SECOND / rules->bytes_per_second);
        limiter_spend(&sync->writes_allowed, MAX(rules->write_interval, by_size), rules->burst,
                      clock_now());
    }
    if (result->outcome != STORE_DONE) {
        record_changes_free(&sync->changes);
        sync->seen_digest = 0;
        sync->has_unstored |= !rules->is_exact;
        sync->has_failed_write |= result->outcome == STORE_FAILED;
        result->outcome == STORE_FAILED ? on_failure(sync, result->failure) : on_conflict(sync);
        return;
    }
    if (rules->is_exact) {
        follow_header(sync, sync->document.extras);
        sync->has_unstored = false;
    }
    sync->writes++;
    sync->dropped += sync->write_dropped;
    sync->has_failed_write = false;
    sync->stored_size = sync->write_size;
    keep_changes(sync);
    end_confirmed_transactions(sync);
    on_success(sync);
}

static void on_store_done(void *context, const struct store_result *result)
{
    struct sync *sync = context;
    enum phase ended = sync->phase;
    assert(ended == PHASE_READING || ended == PHASE_WRITING);
    sync->phase = PHASE_IDLE;
    (ended == PHASE_READING ? end_read : end_write)(sync, result);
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
    while (sync->waiting > 0 && STAILQ_FIRST(&sync->transactions)->deadline <= now) {
        AUTO_FREE char *failure = mem_format("%s is too slow", sync->store->name);
        end_oldest_transaction(sync, failure);
    }
    if (sync->phase == PHASE_IDLE && next_exchange_at(sync) <= now) {
        bool is_current = sync->read_at > now && !is_damaged(sync);
        (is_current ? decide : start_read)(sync);
    }
    schedule(sync);
}

struct sync *sync_new(uv_loop_t *loop, const struct sync_rules *rules, struct store *store)
{
    struct sync *sync = mem_alloc(sizeof *sync);
    sync->rules = *rules;
    sync->store = store;
    sync->random = random_from_system();
    sync->turns.self = 1 + (uint32_t)random_below(&sync->random, UINT32_MAX);
    sync->has_read = store == NULL;
    sync->batch_max = SYNC_TRANSACTIONS_MAX;
    STAILQ_INIT(&sync->transactions);
    if (store != NULL) {
        store->listener = (struct store_listener){on_store_done, on_store_change, sync};
        sync->phase = PHASE_IDLE;
        sync->timer = timer_new(loop, on_timer, sync);
        sync_flush(sync);
    }
    return sync;
}

void sync_listen(struct sync *sync, const struct sync_listener *listener)
{
    *ARRAY_PUSH(&sync->listeners) = *listener;
}

void sync_set_index(struct sync *sync, const struct record_index *index)
{
    sync->document.records.index = *index;
}

void sync_limit_kind(struct sync *sync, const char *kind, size_t count)
{
    sync->rules.limits.counted_kind = kind;
    sync->rules.limits.count = count;
}

/* What the first read finds was asked at some time before we started. */
static void on_other_record(void *context, const struct record *record)
{
    struct sync *sync = context;
    if (sync->turns_asked_in->has_read) {
        turns_hear(&sync->turns, record, clock_now());
    }
}

void sync_take_turns(struct sync *sync, struct sync *other)
{
    sync->turns_asked_in = other;
    sync_listen(other, &(struct sync_listener){.on_record = on_other_record, .context = sync});
}

void sync_stop(struct sync *sync)
{
    sync->phase = PHASE_STOPPED;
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
        record_changes_free(&sync->changes);
        free(sync->listeners.items);
        free(sync);
    }
}

const struct records *sync_records(const struct sync *sync)
{
    return &sync->document.records;
}

bool sync_has_read(const struct sync *sync)
{
    return sync->has_read;
}

double sync_fullness(const struct sync *sync)
{
    return MAX((double)sync->stored_size / FORMAT_STORED_MAX,
               (double)sync->document.records.bytes / (double)sync->rules.limits.bytes);
}

void sync_put(struct sync *sync, struct record *record)
{
    assert(!sync->rules.is_exact);
    if (records_merge(&sync->document.records, record) && sync->store != NULL &&
        !sync->has_unstored) {
        sync->has_unstored = true;
        schedule(sync);
    }
    trim_if_large(sync);
}

static void commit_in_memory(struct sync *sync)
{
    const char *failure = NULL;
    if (draft_changes(sync, clock_wall())) {
        failure = sync->rules.is_exact && sync_fullness(sync) > 1 ? sync_is_full : NULL;
        records_roll_back(&sync->document.records);
    }
    if (failure != NULL) {
        record_changes_free(&sync->changes);
    }
    keep_changes(sync);
    trim_if_large(sync);
    end_oldest_transaction(sync, failure);
}

void sync_commit(struct sync *sync, struct transaction *transaction)
{
    if (sync->phase == PHASE_STOPPED) {
        transaction->done(transaction, "the proxy is shutting down");
        return;
    }
    if (sync->phase == PHASE_IN_MEMORY && sync->rules.advice != NULL) {
        transaction->done(transaction, sync->rules.advice);
        return;
    }
    if (sync->waiting == SYNC_TRANSACTIONS_MAX) {
        transaction->done(transaction, "too many changes are waiting to be stored");
        return;
    }
    transaction->deadline = clock_now() + SYNC_TRANSACTION_TIMEOUT;
    transaction->is_confirmed = false;
    STAILQ_INSERT_TAIL(&sync->transactions, transaction, link);
    sync->waiting++;
    if (sync->phase == PHASE_IN_MEMORY) {
        commit_in_memory(sync);
    } else {
        sync->retry_at = MIN(sync->retry_at, clock_now() + FAILURE_BACKOFF);
        schedule(sync);
    }
}

void sync_flush(struct sync *sync)
{
    if (sync->store != NULL) {
        sync->is_flushing = true;
        sync->read_at = sync->retry_at = 0;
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
            metrics_value(out, &metrics[row], LABELS({"document", sync->rules.name}),
                          (double)values[row]);
        }
    }
}
