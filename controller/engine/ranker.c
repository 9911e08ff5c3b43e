#include "engine/ranker.h"

#include "base/log.h"
#include "base/mem.h"
#include "engine/sets.h"
#include "io/timer.h"

/* A cold proxy must get every set of a batch from the scheduler within one timeout. */
#define BATCH_SETS_MAX 128
/* With one more set of the largest size, still within the 1 MiB that the proxy takes. */
#define BATCH_BYTES_MAX (512 * KIB)
#define CANDIDATE_OVERHEAD 8

struct ranker {
    struct ranker_options options;
    struct pass *pass;
    struct timer *start;
    struct scoring_call *call;
    size_t first, count; /* the questions that the call is about */
    nanos sent_at;
    struct map digests;           /* by sets_key; the values are in the pass's arena */
    struct scoring_error failure; /* the first */
};

static void on_batch(void *context, const struct scoring_result *result);

static void send_batch(struct ranker *ranker)
{
    AUTO_ARENA struct arena arena = {0};
    struct scoring_set sets[BATCH_SETS_MAX];
    size_t left = ranker->pass->questions.count - ranker->first;
    size_t count = 0;
    for (size_t bytes = 0; count < MIN(left, BATCH_SETS_MAX) && bytes < BATCH_BYTES_MAX; count++) {
        struct clusters clusters = ranker->pass->questions.items[ranker->first + count].clusters;
        sets[count] = sets_request(clusters, &arena);
        for (size_t i = 0; i < clusters.count; i++) {
            bytes += strlen(clusters.items[i]) + CANDIDATE_OVERHEAD;
        }
    }
    ranker->count = count;
    ranker->sent_at = clock_now();
    ranker->call =
        mem_check(scoring_batch_evaluate(proxy_link_client(ranker->options.link), sets, count,
                                         false, (uint32_t)(ranker->options.timeout / MILLISECOND)));
    scoring_notify(ranker->call, on_batch, ranker);
}

static void advance(void *context)
{
    struct ranker *ranker = context;
    while (ranker->first >= ranker->pass->questions.count) {
        ranker->first = 0;
        if (!pass_ask(ranker->pass)) {
            pass_decide(ranker->pass);
            ranker->options.on_done(ranker->options.context);
            return;
        }
    }
    send_batch(ranker);
}

static void note_failure(struct ranker *ranker, const struct scoring_error *failure)
{
    if (ranker->failure.code == SCORING_OK) {
        ranker->failure = *failure;
    }
}

static void answer(struct ranker *ranker, struct question *question,
                   const struct scoring_ranking *ranking)
{
    question->ranking = sets_ranking(ranking, &ranker->pass->arena);
    uint64_t *digest = arena_alloc(&ranker->pass->arena, sizeof *digest);
    *digest = sets_digest(ranking);
    AUTO_BUF struct buf key = {0};
    sets_key(&key, question->clusters);
    map_put(&ranker->digests, buf_slice(&key), digest);
}

static void on_batch(void *context, const struct scoring_result *result)
{
    struct ranker *ranker = context;
    bool whole = result->error.code == SCORING_OK && result->outcome_count == ranker->count;
    size_t answered = 0;
    note_failure(ranker, &result->error);
    for (size_t i = 0; whole && i < ranker->count; i++) {
        const struct scoring_outcome *outcome = result->outcomes[i];
        if (outcome->ranking != NULL) {
            answer(ranker, &ranker->pass->questions.items[ranker->first + i], outcome->ranking);
            answered++;
        } else {
            note_failure(ranker, &outcome->error);
        }
    }
    if (ranker->options.stats != NULL) {
        stats_proxy_call(ranker->options.stats, clock_now() - ranker->sent_at, answered > 0);
    }
    /* After a call that failed as a whole, the other batches would only wait for the same end. */
    ranker->first = whole ? ranker->first + ranker->count : ranker->pass->questions.count;
    scoring_call_free(ranker->call);
    ranker->call = NULL;
    advance(ranker);
}

struct ranker *ranker_new(const struct ranker_options *options, struct pass *pass)
{
    struct ranker *ranker = mem_alloc(sizeof *ranker);
    ranker->options = *options;
    ranker->pass = pass;
    ranker->start = timer_new(options->loop, advance, ranker);
    timer_start(ranker->start, 0);
    return ranker;
}

void ranker_free(struct ranker *ranker)
{
    if (ranker == NULL) {
        return;
    }
    scoring_call_free(ranker->call);
    timer_free(ranker->start);
    map_free(&ranker->digests, NULL);
    free(ranker);
}

uint64_t ranker_digest(const struct ranker *ranker, struct clusters clusters)
{
    AUTO_BUF struct buf key = {0};
    sets_key(&key, clusters);
    const uint64_t *digest = map_get(&ranker->digests, buf_slice(&key));
    return digest != NULL ? *digest : 0;
}

void ranker_log_failure(const struct ranker *ranker, const struct pass_pool *pool, size_t count)
{
    struct object_key key = object_key(pool->pool->namespace, pool->pool->name);
    /* When all are ranked as one set, the fault may lie with any of them. */
    const char *which = ranker->pass->settings.scope == SCOPE_FLEET ? "(all)" : key.text;
    const struct scoring_error *failure = &ranker->failure;
    if (failure->code == SCORING_OK) {
        log_error("no usable ranking; scores stay as they are", LOG_TEXT("pool", which),
                  LOG_INT("pools", count), LOG_TEXT("error", pool->failure));
        return;
    }
    log_error("no ranking from the proxy; scores stay as they are", LOG_TEXT("pool", which),
              LOG_INT("pools", count), LOG_TEXT("code", scoring_code_name(failure->code)),
              LOG_TEXT("error", failure->message),
              LOG_TEXT("advice", proxy_link_advice(ranker->options.link, failure)));
}
