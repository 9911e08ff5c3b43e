#include "disruption/shared_offers.h"

#include "base/mem.h"

/* They share a ConfigMap with the drains, which must always have room. */
#define STORED_MAX (256 * KIB)

struct shared_offers {
    struct budget_store *budgets;
    struct store *store;
    struct offers offers; /* as last read or decided */
    enum {
        IDLE,
        READING,
        WRITING
    } phase;
    TAILQ_HEAD(, offer_request) queue;
    struct offer_request *current; /* that the read or write is for; NULL once it is cancelled */
};

static enum failure_kind decide(struct shared_offers *shared, struct offer_request *request,
                                struct error *error)
{
    shared->offers.changed = false;
    return preemption_decide(&request->preemption, shared->budgets, &shared->offers, clock_now(),
                             clock_wall(), error);
}

static void start_next(struct shared_offers *shared)
{
    shared->current = TAILQ_FIRST(&shared->queue);
    shared->phase = shared->current != NULL ? READING : IDLE;
    if (shared->current != NULL) {
        shared->store->read(shared->store);
    }
}

static void finish(struct shared_offers *shared, enum failure_kind failure,
                   const struct error *error)
{
    struct offer_request *request = shared->current;
    shared_offers_cancel(shared, request);
    request->done(request, failure, error);
    start_next(shared);
}

static void fail(struct shared_offers *shared, const char *cause)
{
    struct error error;
    error_set(&error, "cannot keep the offers in %s: %s", shared->store->name, cause);
    finish(shared, FAILURE_HELD_BACK, &error);
}

static void on_read(struct shared_offers *shared, struct slice stored)
{
    offers_read(&shared->offers, stored);
    struct error error;
    enum failure_kind failure = decide(shared, shared->current, &error);
    if (failure != FAILURE_NONE || !shared->offers.changed) {
        finish(shared, failure, &error);
        return;
    }
    AUTO_BUF struct buf text = {0};
    offers_write(&shared->offers, &text);
    if (text.len > STORED_MAX) {
        fail(shared, "they would take more than 256 KiB");
        return;
    }
    shared->phase = WRITING;
    shared->store->write(shared->store, buf_slice(&text));
}

static void on_done(void *context, const struct store_result *result)
{
    struct shared_offers *shared = context;
    if (shared->current == NULL || result->outcome == STORE_CONFLICT) {
        start_next(shared);
    } else if (result->outcome == STORE_FAILED) {
        fail(shared, result->failure);
    } else if (shared->phase == READING) {
        on_read(shared, result->bytes);
    } else {
        finish(shared, FAILURE_NONE, NULL);
    }
}

static void on_change(void *context)
{
    (void)context; /* each call that needs the offers reads them */
}

struct shared_offers *shared_offers_new(struct budget_store *budgets, struct store *store)
{
    struct shared_offers *shared = mem_alloc(sizeof *shared);
    *shared = (struct shared_offers){.budgets = budgets, .store = store};
    TAILQ_INIT(&shared->queue);
    if (store != NULL) {
        store->listener = (struct store_listener){on_done, on_change, shared};
    }
    return shared;
}

void shared_offers_free(struct shared_offers *shared)
{
    if (shared == NULL) {
        return;
    }
    if (shared->store != NULL) {
        shared->store->free(shared->store);
    }
    offers_free(&shared->offers);
    free(shared);
}

void shared_offers_decide(struct shared_offers *shared, struct offer_request *request)
{
    struct error error;
    enum failure_kind failure = decide(shared, request, &error);
    /* Most calls spend no budget and have nothing to take back, so they need no store. */
    bool needs_store = shared->offers.changed || shared->offers.count > 0;
    if (shared->store == NULL || failure != FAILURE_NONE || !needs_store) {
        request->done(request, failure, &error);
        return;
    }
    request->is_queued = true;
    TAILQ_INSERT_TAIL(&shared->queue, request, link);
    if (shared->phase == IDLE) {
        start_next(shared);
    }
}

void shared_offers_cancel(struct shared_offers *shared, struct offer_request *request)
{
    if (request->is_queued) {
        request->is_queued = false;
        TAILQ_REMOVE(&shared->queue, request, link);
        shared->current = shared->current == request ? NULL : shared->current;
    }
}
