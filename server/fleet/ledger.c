#include "fleet/ledger.h"

#include <assert.h>
#include <sys/queue.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"

/* How long past its end a hold waits for figures from Prometheus that were measured after it. */
#define EXTENSION_MAX HOUR
/* Figures this much newer should show the work. With a poll every 30 s, they come within 90 s. */
#define SHOWS_AFTER (55 * SECOND)
/* An ended record stays a while, for a replica whose figures are older or whose clock is behind. */
#define ENDED_KEPT_FOR (5 * MINUTE)
#define ENDED_KEPT_MAX 256

enum entry_state {
    ENTRY_NEW,
    ENTRY_LIVE,
    ENTRY_ENDED,    /* it was released, or has lapsed */
    ENTRY_REPLACED, /* a later record has its id */
};

/* One reservation's part of one cluster. */
struct share {
    struct promise promise;
    struct entry *entry;
    struct account *account; /* NULL unless it counts */
    TAILQ_ENTRY(share) link;
};

/* It lives in its own arena. */
struct entry {
    struct reservation reservation;
    const struct record *record;
    struct share *shares; /* one for each of its seats' clusters */
    enum entry_state state;
    nanos due; /* with the same figures, time changes nothing for it before this */
    nanos ended_at;
    struct entry *earlier;   /* the next latest with this id */
    TAILQ_ENTRY(entry) link; /* in `live` or `ended` */
    struct arena arena;
};

struct total {
    struct work_amount *items; /* their names are borrowed */
    size_t count, capacity;
};

/* One cluster. */
struct account {
    TAILQ_HEAD(shares, share) shares; /* oldest first */
    uint64_t summed_at;               /* the ledger's `epoch` for what follows; 0 if it is stale */
    struct {
        const struct promise **items;
        size_t count, capacity;
    } promises;
    struct total reserved, committed;
};

struct live_report {
    struct report report;
    nanos ends;
};

struct ledger {
    const struct capacity *capacity;
    nanos now;
    nanos next_change; /* nothing is due before this; 0 if all is */
    uint64_t version;
    uint64_t epoch; /* rises when any account may have changed */

    struct map latest; /* by id, an entry */
    TAILQ_HEAD(entries, entry) live, ended;
    size_t ended_count;
    struct ledger_counts counts;
    struct map accounts;
    struct map reports;
};

static struct account *find_account(struct ledger *ledger, const char *cluster)
{
    struct account *account = map_get_or_add(&ledger->accounts, slice_of(cluster), sizeof *account);
    if (TAILQ_EMPTY(&account->shares)) {
        TAILQ_INIT(&account->shares);
    }
    return account;
}

static void free_account(void *value)
{
    struct account *account = value;
    free(account->promises.items);
    free(account->reserved.items);
    free(account->committed.items);
    free(account);
}

/* The same order on every replica, since it decides how work is packed on nodes. */
static int compare_ages(const struct reservation *a, const struct reservation *b)
{
    return a->placed_at != b->placed_at ? (a->placed_at > b->placed_at ? 1 : -1)
                                        : strcmp(a->id, b->id);
}

static void open_share(struct share *share, struct account *account)
{
    struct share *before = TAILQ_LAST(&account->shares, shares);
    while (before != NULL &&
           compare_ages(&before->entry->reservation, &share->entry->reservation) > 0) {
        before = TAILQ_PREV(before, shares, link);
    }
    if (before != NULL) {
        TAILQ_INSERT_AFTER(&account->shares, before, share, link);
    } else {
        TAILQ_INSERT_HEAD(&account->shares, share, link);
    }
    share->account = account;
    account->summed_at = 0;
}

static void close_share(struct share *share)
{
    if (share->account != NULL) {
        TAILQ_REMOVE(&share->account->shares, share, link);
        share->account->summed_at = 0;
        share->account = NULL;
    }
}

static void count_entry(struct ledger_counts *counts, const struct reservation *work, size_t step)
{
    struct slice owner = slice_of(work->owner);
    counts->reservations += step;
    counts->bookings += work->request != NULL ? step : 0;
    if ((*(size_t *)map_get_or_add(&counts->owners, owner, sizeof(size_t)) += step) == 0) {
        free(map_remove(&counts->owners, owner));
    }
}

/* ENTRY_NEW takes it off every list. */
static void set_state(struct ledger *ledger, struct entry *entry, enum entry_state state)
{
    const struct reservation *work = &entry->reservation;
    if (entry->state == ENTRY_LIVE) {
        TAILQ_REMOVE(&ledger->live, entry, link);
        count_entry(&ledger->counts, work, (size_t)-1);
        for (size_t i = 0; i < work->seats.count; i++) {
            close_share(&entry->shares[i]);
        }
    } else if (entry->state != ENTRY_NEW) {
        TAILQ_REMOVE(&ledger->ended, entry, link);
        ledger->ended_count--;
    }
    entry->state = state;
    if (state == ENTRY_LIVE) {
        TAILQ_INSERT_TAIL(&ledger->live, entry, link);
        count_entry(&ledger->counts, work, 1);
        for (size_t i = 0; i < work->seats.count; i++) {
            open_share(&entry->shares[i], find_account(ledger, work->seats.items[i].cluster));
        }
    } else if (state != ENTRY_NEW) {
        TAILQ_INSERT_TAIL(&ledger->ended, entry, link);
        ledger->ended_count++;
        entry->ended_at = ledger->now;
    }
    ledger->version++;
}

/* Judges a live entry by the time and the figures. A cluster with none may be waiting for them. */
static void judge(struct ledger *ledger, struct entry *entry)
{
    assert(entry->state == ENTRY_LIVE);
    const struct reservation *work = &entry->reservation;
    bool is_held = !work->has_started && ledger->now < work->expires_at;
    bool is_live = is_held;
    for (size_t i = 0; i < work->seats.count; i++) {
        struct share *share = &entry->shares[i];
        const struct capacity_cluster *figures =
            ledger->capacity != NULL ? capacity_find(ledger->capacity, work->seats.items[i].cluster)
                                     : NULL;
        nanos observed = figures != NULL ? figures->observed : 0;
        bool awaits_figures = (figures == NULL || figures->is_live) && observed < work->expires_at;
        if (!is_held && (!awaits_figures || ledger->now >= work->expires_at + EXTENSION_MAX)) {
            close_share(share);
        }
        if (share->account != NULL) {
            share->account->summed_at = 0;
            is_live = true;
        }
        nanos shows_at = work->expires_at - PLACE_HOLD_DEFAULT + SHOWS_AFTER;
        share->promise.is_firm = !work->has_default_hold || observed < shows_at;
        share->promise.serial = entry->record->digest + share->promise.is_firm;
    }
    entry->due = is_held ? work->expires_at : work->expires_at + EXTENSION_MAX;
    entry->due = work->start > ledger->now ? work->start : entry->due;
    if (is_live) {
        ledger->next_change = MIN(ledger->next_change, entry->due);
    } else {
        set_state(ledger, entry, ENTRY_ENDED);
    }
}

static void put_in_force(struct ledger *ledger, struct entry *entry)
{
    map_put(&ledger->latest, slice_of(entry->reservation.id), entry);
    set_state(ledger, entry, entry->reservation.is_released ? ENTRY_ENDED : ENTRY_LIVE);
    if (entry->state == ENTRY_LIVE) {
        judge(ledger, entry);
    }
}

/* One id can have records on several clusters, of which the latest counts. */
static bool is_later(const struct entry *a, const struct entry *b)
{
    if (a->record->head.written != b->record->head.written) {
        return a->record->head.written > b->record->head.written;
    }
    if (a->reservation.is_released != b->reservation.is_released) {
        return a->reservation.is_released;
    }
    return strcmp(a->record->head.key, b->record->head.key) < 0;
}

static bool add_reservation(struct ledger *ledger, const struct record *record, struct error *error)
{
    struct entry *entry = mem_alloc(sizeof *entry);
    const struct reservation *work = &entry->reservation;
    if (!reservation_of_record(record, &entry->arena, &entry->reservation, error)) {
        arena_free(&entry->arena);
        free(entry);
        return false;
    }
    entry->record = record;
    entry->shares = arena_array(&entry->arena, work->seats.count, sizeof *entry->shares);
    for (size_t i = 0; i < work->seats.count; i++) {
        entry->shares[i].entry = entry;
        entry->shares[i].promise = (struct promise){.id = work->id,
                                                    .size = work->size,
                                                    .count = work->seats.items[i].count,
                                                    .parts = work->parts,
                                                    .tolerations = work->tolerations,
                                                    .start = work->start,
                                                    .end = work->end};
    }
    struct entry *latest = map_get(&ledger->latest, slice_of(work->id));
    struct entry **place = &latest;
    while (*place != NULL && is_later(*place, entry)) {
        place = &(*place)->earlier;
    }
    entry->earlier = *place;
    *place = entry;
    struct entry *replaced = latest == entry ? entry->earlier : entry;
    if (replaced != NULL) {
        set_state(ledger, replaced, ENTRY_REPLACED);
    }
    if (latest == entry) {
        put_in_force(ledger, entry);
    }
    return true;
}

static void remove_reservation(struct ledger *ledger, const struct record *record)
{
    struct slice key = slice_of(record->head.key);
    struct slice id = slice_split(&key, '@');
    struct entry *latest = map_get(&ledger->latest, id);
    struct entry **place = &latest;
    while (*place != NULL && (*place)->record != record) {
        place = &(*place)->earlier;
    }
    struct entry *entry = *place;
    if (entry == NULL) {
        return;
    }
    *place = entry->earlier;
    set_state(ledger, entry, ENTRY_NEW);
    arena_free(&entry->arena);
    free(entry);
    if (latest == NULL) {
        map_remove(&ledger->latest, id);
    } else if (place == &latest) {
        put_in_force(ledger, latest);
    }
}

static void free_report(void *report)
{
    report_free(report);
    free(report);
}

static void remove_report(struct ledger *ledger, const char *key)
{
    struct live_report *live = map_remove(&ledger->reports, slice_of(key));
    if (live != NULL) {
        free_report(live);
        ledger->epoch++;
        ledger->version++;
    }
}

static bool add_report(struct ledger *ledger, const struct record *record, struct error *error)
{
    struct live_report *live = mem_alloc(sizeof *live);
    live->ends = record->head.ends;
    bool is_read = report_of_record(&live->report, record, error);
    if (!is_read || live->ends <= ledger->now) {
        free_report(live);
        return is_read;
    }
    map_put(&ledger->reports, slice_of(record->head.key), live);
    ledger->next_change = MIN(ledger->next_change, live->ends);
    ledger->epoch++;
    ledger->version++;
    return true;
}

static bool is_reservation(const struct record *record)
{
    return strcmp(record->head.kind, KIND_RESERVATION) == 0 ||
           strcmp(record->head.kind, KIND_BOOKING) == 0;
}

static void on_added(void *context, const struct record *record)
{
    struct error error;
    bool is_report = strcmp(record->head.kind, KIND_REPORT) == 0;
    if ((is_report && !add_report(context, record, &error)) ||
        (is_reservation(record) && !add_reservation(context, record, &error))) {
        record_log_unreadable(record, &error);
    }
}

static void on_removed(void *context, const struct record *record)
{
    if (is_reservation(record)) {
        remove_reservation(context, record);
    } else if (strcmp(record->head.kind, KIND_REPORT) == 0) {
        remove_report(context, record->head.key);
    }
}

struct ledger *ledger_new(void)
{
    struct ledger *ledger = mem_alloc(sizeof *ledger);
    ledger->epoch = 1;
    TAILQ_INIT(&ledger->live);
    TAILQ_INIT(&ledger->ended);
    return ledger;
}

static void free_entries(void *latest)
{
    for (struct entry *entry = latest, *next = NULL; entry != NULL; entry = next) {
        next = entry->earlier;
        arena_free(&entry->arena);
        free(entry);
    }
}

void ledger_free(struct ledger *ledger)
{
    map_free(&ledger->latest, free_entries);
    map_free(&ledger->counts.owners, free);
    map_free(&ledger->accounts, free_account);
    map_free(&ledger->reports, free_report);
    free(ledger);
}

struct record_index ledger_index(struct ledger *ledger)
{
    return (struct record_index){on_added, on_removed, ledger};
}

void ledger_advance(struct ledger *ledger, nanos now)
{
    ledger->now = now;
    if (now < ledger->next_change) {
        return;
    }
    bool is_all_due = ledger->next_change == 0;
    ledger->next_change = INT64_MAX;
    for (struct entry *entry = TAILQ_FIRST(&ledger->live), *next = NULL; entry != NULL;
         entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (is_all_due || entry->due <= now) {
            judge(ledger, entry);
        } else {
            ledger->next_change = MIN(ledger->next_change, entry->due);
        }
    }
    MAP_EACH (report, &ledger->reports) {
        nanos ends = ((const struct live_report *)report.value)->ends;
        if (ends <= now) {
            remove_report(ledger, report.key);
        } else {
            ledger->next_change = MIN(ledger->next_change, ends);
        }
    }
    ledger->version++;
}

void ledger_set_figures(struct ledger *ledger, const struct capacity *capacity, nanos now)
{
    ledger->capacity = capacity;
    ledger->next_change = 0;
    ledger_advance(ledger, now);
    MAP_EACH (account, &ledger->accounts) {
        if (TAILQ_EMPTY(&((struct account *)account.value)->shares)) {
            free_account(map_remove(&ledger->accounts, slice_of(account.key)));
        }
    }
}

uint64_t ledger_version(const struct ledger *ledger)
{
    return ledger->version;
}

void ledger_put(struct ledger *ledger, struct records *draft, const struct reservation *reservation)
{
    const struct entry *latest = map_get(&ledger->latest, slice_of(reservation->id));
    nanos written = ledger->now - ledger->now % MILLISECOND;
    if (latest != NULL) {
        written = MAX(written, latest->record->head.written + MILLISECOND);
    }
    records_merge(draft, reservation_record_new(reservation, written));
}

static void drop(struct records *draft, const struct entry *entry)
{
    records_remove(draft, entry->record->head.kind, entry->record->head.key);
}

/* The replaced go first, or the removal of a later record would put one back in force. */
void ledger_prune(struct ledger *ledger, struct records *draft)
{
    for (struct entry *entry = TAILQ_FIRST(&ledger->ended), *next = NULL; entry != NULL;
         entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->state == ENTRY_REPLACED) {
            drop(draft, entry);
        }
    }
    for (const struct entry *oldest; (oldest = TAILQ_FIRST(&ledger->ended)) != NULL &&
                                     (ledger->ended_count > ENDED_KEPT_MAX ||
                                      oldest->ended_at + ENDED_KEPT_FOR < ledger->now);) {
        drop(draft, oldest);
    }
    MAP_EACH (report, records_of(draft, KIND_REPORT)) {
        if (!record_is_live(report.value, ledger->now - ENDED_KEPT_FOR)) {
            records_remove(draft, KIND_REPORT, report.key);
        }
    }
}

const struct reservation *ledger_find(const struct ledger *ledger, const char *id)
{
    const struct entry *entry = map_get(&ledger->latest, slice_of(id));
    return entry != NULL && entry->state == ENTRY_LIVE ? &entry->reservation : NULL;
}

/* A bound handle counts in its report. With no report left, its reservation counts again. */
static bool is_reported(const struct ledger *ledger, const struct reservation *work,
                        enum handle_state as)
{
    return work->handle == as && map_count(&ledger->reports) > 0;
}

bool ledger_is_firm(const struct ledger *ledger, const struct reservation *live)
{
    const struct entry *entry = map_get(&ledger->latest, slice_of(live->id));
    bool is_firm = !is_reported(ledger, live, HANDLE_BOUND);
    for (size_t i = 0; i < live->seats.count; i++) {
        is_firm &= entry->shares[i].promise.is_firm;
    }
    return is_firm;
}

static int compare_listed(const void *a, const void *b)
{
    return compare_ages(*(const struct reservation *const *)a,
                        *(const struct reservation *const *)b);
}

const struct reservation **ledger_list(const struct ledger *ledger, struct arena *arena)
{
    const struct reservation **list =
        arena_array(arena, ledger->counts.reservations + 1, sizeof(void *));
    size_t count = 0;
    const struct entry *entry = NULL;
    TAILQ_FOREACH (entry, &ledger->live, link) {
        list[count++] = &entry->reservation;
    }
    mem_sort(list, count, sizeof(void *), compare_listed);
    return list;
}

const struct ledger_counts *ledger_counts(const struct ledger *ledger)
{
    return &ledger->counts;
}

static void add_to(struct total *total, const struct promise *promise)
{
    for (size_t i = 0; i < promise->size.count; i++) {
        const struct work_amount *item = &promise->size.items[i];
        size_t at = 0;
        while (at < total->count &&
               !work_same_resource(total->items[at].resource, item->resource)) {
            at++;
        }
        if (at == total->count) {
            ARRAY_PUSH(total)->resource = item->resource;
        }
        total->items[at].amount += item->amount * (double)promise->count;
    }
}

/* Added up afresh after each change, since subtracting would leave rounding errors behind. */
static const struct account *sum_account(struct ledger *ledger, const char *cluster)
{
    struct account *account = find_account(ledger, cluster);
    if (account->summed_at == ledger->epoch) {
        return account;
    }
    account->summed_at = ledger->epoch;
    account->promises.count = account->reserved.count = account->committed.count = 0;
    MAP_EACH (entry, &ledger->reports) {
        const struct report *report = entry.value;
        const struct promise *committed = map_get(&report->committed, slice_of(cluster));
        if (committed != NULL) {
            *ARRAY_PUSH(&account->promises) = committed;
            add_to(&account->committed, committed);
        }
    }
    const struct share *share = NULL;
    TAILQ_FOREACH (share, &account->shares, link) {
        const struct reservation *work = &share->entry->reservation;
        if (is_reported(ledger, work, HANDLE_BOUND)) {
            continue;
        }
        *ARRAY_PUSH(&account->promises) = &share->promise;
        if (work->start <= ledger->now && !is_reported(ledger, work, HANDLE_WAITING)) {
            add_to(&account->reserved, &share->promise);
        }
    }
    return account;
}

struct promise_list ledger_promised(void *context, const char *cluster)
{
    const struct account *account = sum_account(context, cluster);
    return (struct promise_list){account->promises.items, account->promises.count};
}

struct work_size ledger_reserved(struct ledger *ledger, const char *cluster)
{
    const struct total *total = &sum_account(ledger, cluster)->reserved;
    return (struct work_size){total->items, total->count};
}

struct work_size ledger_committed(struct ledger *ledger, const char *cluster)
{
    const struct total *total = &sum_account(ledger, cluster)->committed;
    return (struct work_size){total->items, total->count};
}

const struct map *ledger_reports(const struct ledger *ledger)
{
    return &ledger->reports;
}

bool ledger_pool(struct ledger *ledger, const char *name, struct report_pool *pool,
                 struct arena *arena)
{
    const struct report_pool *reported = NULL;
    MAP_EACH (entry, &ledger->reports) {
        const struct report *report = entry.value;
        reported = reported != NULL ? reported : map_get(&report->pools, slice_of(name));
    }
    if (reported == NULL) {
        return false;
    }
    struct cluster_count *waiting = arena_array(arena, reported->waiting.count, sizeof *waiting);
    for (size_t i = 0; i < reported->waiting.count; i++) {
        waiting[i] = reported->waiting.items[i];
        const struct account *account = map_get(&ledger->accounts, slice_of(waiting[i].cluster));
        for (const struct share *share = account != NULL ? TAILQ_FIRST(&account->shares) : NULL;
             share != NULL && waiting[i].count > 0; share = TAILQ_NEXT(share, link)) {
            const struct reservation *work = &share->entry->reservation;
            waiting[i].count -= work->handle == HANDLE_WAITING && text_equal(work->pool, name);
        }
    }
    *pool = (struct report_pool){reported->claim, {waiting, reported->waiting.count}};
    return true;
}
