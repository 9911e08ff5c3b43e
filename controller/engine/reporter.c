#include "engine/reporter.h"

#include <assert.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/random.h"
#include "engine/report_message.h"
#include "io/timer.h"

/* Each report is a write to the proxy's store, so a burst of binds shares one. */
#define TICK SECOND
/* A report outlasts two lost renewals, or a change of leader. The proxy allows 10 minutes. */
#define RENEWALS_PER_LIFETIME 3
#define RENEWAL_MAX (3 * MINUTE)

enum report_state {
    REPORT_RESTING, /* it is sent when it differs, or at `due` */
    REPORT_SENDING,
    REPORT_BACKOFF, /* the last one failed, and the next waits until `due` */
};

struct reporter {
    struct environment *env;
    pass_filler *fill;
    void *context;
    char name[MODEL_NAME_MAX + 1]; /* the same on every replica */
    struct timer *tick;
    nanos renewal;
    struct random random;

    enum report_state state;
    nanos due;
    bool is_touched;
    uint64_t sent; /* a hash of the last report */
    struct scoring_call *call;
    unsigned failures; /* in a row */
    bool was_cut;

    struct arena arena; /* holds the exposures */
    struct exposures exposures;
};

static void on_result(void *context, const struct scoring_result *result)
{
    struct reporter *reporter = context;
    const struct scoring_error *error = &result->error;
    assert(reporter->state == REPORT_SENDING);
    reporter->env->stats.reports[error->code != SCORING_OK]++;
    if (error->code == SCORING_OK) {
        reporter->state = REPORT_RESTING;
        reporter->failures = 0;
        return;
    }
    if (reporter->failures == 0) {
        log_warn("cannot report to the proxy; scoring goes on, but Place will not count handles",
                 LOG_TEXT("code", scoring_code_name(error->code)),
                 LOG_TEXT("error", error->message));
    }
    reporter->state = REPORT_BACKOFF;
    reporter->due = clock_now() + random_backoff(&reporter->random, ++reporter->failures, TICK,
                                                 reporter->renewal);
}

static void keep_exposures(struct reporter *reporter, const struct outlook *outlook)
{
    arena_free(&reporter->arena);
    reporter->exposures.count = 0;
    for (size_t i = 0; i < outlook->pool_count; i++) {
        const struct pool_outlook *pool = &outlook->pools[i];
        for (const struct holding *held = pool->holdings; held < pool->holdings + pool->count;
             held++) {
            if (held->has_figures) {
                *ARRAY_PUSH(&reporter->exposures) = (struct exposure){
                    .pool = arena_text(&reporter->arena, pool->pool->key),
                    .cluster = arena_text(&reporter->arena, held->cluster),
                    .share = held->strain.load / held->strain.limit,
                };
            }
        }
    }
}

static uint64_t hash_of(const ProtobufCMessage *message, struct arena *arena)
{
    uint8_t *bytes = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return hash_bytes(bytes, protobuf_c_message_pack(message, bytes));
}

static void send_report(struct reporter *reporter, const struct outlook *outlook,
                        bool even_the_same)
{
    AUTO_ARENA struct arena arena = {0};
    bool is_cut = false;
    Scoring__V1__ReportRequest *message = report_message_of(outlook, &is_cut, &arena);
    message->reporter = reporter->name;
    message->lifetime =
        arena_format(&arena, "%.0fs", clock_seconds(RENEWALS_PER_LIFETIME * reporter->renewal));
    if (is_cut && !reporter->was_cut) {
        log_warn("there are more pools or clusters than a report can hold; leaving some out",
                 LOG_INT("pools", outlook->pool_count), LOG_INT("reported", message->n_pools));
    }
    reporter->was_cut = is_cut;
    uint64_t hash = hash_of(&message->base, &arena);
    if (hash != reporter->sent || even_the_same) {
        scoring_call_free(reporter->call);
        reporter->call = mem_check(report_start(proxy_link_client(reporter->env->link), message,
                                                score_timeout_ms(reporter->env)));
        scoring_notify(reporter->call, on_result, reporter);
        reporter->state = REPORT_SENDING;
        reporter->sent = hash;
        reporter->due = clock_now() + reporter->renewal - TICK / 2;
    }
}

static void on_tick(void *context)
{
    struct reporter *reporter = context;
    bool is_due = !reporter->env->settings.dry_run && reporter->state != REPORT_SENDING &&
                  clock_now() >= reporter->due;
    if (!is_due && (!reporter->is_touched || reporter->state == REPORT_SENDING)) {
        return;
    }
    AUTO_PASS struct pass pass = {0};
    if (!reporter->fill(reporter->context, &pass)) {
        return;
    }
    reporter->is_touched = false;
    struct outlook outlook = outlook_of(&pass, &pass.arena);
    keep_exposures(reporter, &outlook);
    if (is_due || (reporter->state == REPORT_RESTING && !reporter->env->settings.dry_run)) {
        send_report(reporter, &outlook, is_due);
    }
}

void reporter_touch(struct reporter *reporter)
{
    reporter->is_touched = true;
}

void reporter_resend(struct reporter *reporter)
{
    reporter->due = 0;
}

void reporter_measure(const struct reporter *reporter, struct gauges *gauges)
{
    gauges->exposures = reporter->exposures;
}

struct reporter *reporter_new(struct environment *env, pass_filler *fill, void *context)
{
    struct reporter *reporter = mem_alloc(sizeof *reporter);
    *reporter = (struct reporter){
        .env = env,
        .fill = fill,
        .context = context,
        .tick = timer_new(&env->loop, on_tick, reporter),
        .renewal = MIN(MAX(env->settings.retry_interval, TICK), RENEWAL_MAX),
        .random = random_from_system(),
    };
    snprintf(reporter->name, sizeof reporter->name, "%s %s %s", kube_client_server(env->client),
             env->settings.namespace != NULL ? env->settings.namespace : "*",
             env->settings.cluster_domain != NULL ? env->settings.cluster_domain : "");
    timer_repeat(reporter->tick, TICK);
    return reporter;
}

void reporter_free(struct reporter *reporter)
{
    scoring_call_free(reporter->call);
    timer_free(reporter->tick);
    arena_free(&reporter->arena);
    free(reporter->exposures.items);
    free(reporter);
}
