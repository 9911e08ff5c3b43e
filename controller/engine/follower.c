#include "engine/follower.h"

#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/random.h"
#include "engine/sets.h"
#include "io/timer.h"
#include "ranking/candidate.h"

#define FIRST_RETRY (250 * MILLISECOND)

struct set {
    struct follower *follower;
    struct buf key;     /* sets_key, which is also the list of names */
    size_t count;       /* of clusters */
    struct map members; /* to the digest that each last used */
    uint64_t digest;    /* the last that the watch gave; 0 while there is none */
    struct scoring_call *watch;
    struct timer *restart; /* NULL if it is polled */
    unsigned failures;
};

struct follower {
    struct follower_options options;
    struct map sets;    /* by sets_key */
    struct map members; /* to their set */
    size_t watched;
    struct timer *poll;
    struct random random;
};

static void tell(const struct set *set, const char *key)
{
    set->follower->options.on_change(set->follower->options.context, key);
}

static void tell_those_behind(const struct set *set)
{
    MAP_EACH (member, &set->members) {
        if (set->digest == 0 || *(const uint64_t *)member.value != set->digest) {
            tell(set, member.key);
        }
    }
}

static void on_ranking(void *context, const struct scoring_result *result)
{
    struct set *set = context;
    struct follower *follower = set->follower;
    if (result->ranking == NULL) {
        log_debug("a watch on the proxy ended", LOG_TEXT("error", result->error.message));
        scoring_call_free(set->watch);
        set->watch = NULL;
        set->digest = 0;
        timer_start(set->restart, random_backoff(&follower->random, ++set->failures, FIRST_RETRY,
                                                 follower->options.retry_interval));
        return;
    }
    set->failures = 0;
    set->digest = sets_digest(result->ranking);
    tell_those_behind(set);
}

static void start_watch(void *context)
{
    struct set *set = context;
    const struct follower_options *options = &set->follower->options;
    AUTO_FREE struct scoring_candidate *candidates = mem_array(set->count, sizeof *candidates);
    struct slice names = buf_slice(&set->key);
    for (size_t i = 0; i < set->count; i++) {
        candidates[i].name = slice_split(&names, '\0').data;
    }
    set->watch =
        mem_check(scoring_watch_rankings(proxy_link_client(options->link), candidates, set->count,
                                         (uint32_t)(options->timeout / MILLISECOND)));
    scoring_notify(set->watch, on_ranking, set);
}

static void watch_if_possible(struct set *set)
{
    struct follower *follower = set->follower;
    if (set->restart == NULL && set->count <= CANDIDATES_MAX &&
        follower->watched < follower->options.max_watches) {
        follower->watched++;
        set->restart = timer_new(follower->options.loop, start_watch, set);
        start_watch(set);
    }
}

/*
 * A set whose watch is broken is polled too: the proxy may have no room for more watchers. So is a
 * pool that got another ranking than its watch did, as it can from another replica of the proxy.
 */
static void on_poll(void *context)
{
    struct follower *follower = context;
    MAP_EACH (entry, &follower->sets) {
        struct set *set = entry.value;
        tell_those_behind(set);
        watch_if_possible(set);
    }
}

static void free_set(void *pointer)
{
    struct set *set = pointer;
    set->follower->watched -= set->restart != NULL;
    scoring_call_free(set->watch);
    timer_free(set->restart);
    map_free(&set->members, free);
    buf_free(&set->key);
    free(set);
}

struct follower *follower_new(const struct follower_options *options)
{
    struct follower *follower = mem_alloc(sizeof *follower);
    follower->options = *options;
    follower->random = random_from_system();
    follower->poll = timer_new(options->loop, on_poll, follower);
    timer_repeat(follower->poll, options->poll_interval);
    return follower;
}

void follower_free(struct follower *follower)
{
    if (follower == NULL) {
        return;
    }
    map_free(&follower->sets, free_set);
    map_free(&follower->members, NULL);
    timer_free(follower->poll);
    free(follower);
}

static void leave(struct follower *follower, struct slice member)
{
    struct set *set = map_remove(&follower->members, member);
    if (set == NULL) {
        return;
    }
    free(map_remove(&set->members, member));
    if (map_count(&set->members) == 0) {
        free_set(map_remove(&follower->sets, buf_slice(&set->key)));
    }
}

static struct set *make_set(struct follower *follower, struct slice key, size_t count)
{
    struct set *set = map_get(&follower->sets, key);
    if (set == NULL) {
        set = mem_alloc(sizeof *set);
        set->follower = follower;
        set->count = count;
        buf_add_slice(&set->key, key);
        map_put(&follower->sets, key, set);
        watch_if_possible(set);
    }
    return set;
}

void follower_follow(struct follower *follower, const char *key, struct clusters clusters,
                     uint64_t digest)
{
    AUTO_BUF struct buf wanted = {0};
    sets_key(&wanted, clusters);
    struct set *set = map_get(&follower->members, slice_of(key));
    if (set == NULL || !slice_equal(buf_slice(&set->key), buf_slice(&wanted))) {
        leave(follower, slice_of(key));
        if (clusters.count == 0) {
            return;
        }
        set = make_set(follower, buf_slice(&wanted), clusters.count);
        map_put(&follower->members, slice_of(key), set);
        /* The watch may have spoken between the newcomer's question and now. */
        if (set->digest != 0 && set->digest != digest) {
            tell(set, key);
        }
    }
    free(map_put(&set->members, slice_of(key), mem_copy(&digest, sizeof digest)));
}

size_t follower_watched(const struct follower *follower)
{
    return follower->watched;
}

size_t follower_polled(const struct follower *follower)
{
    return map_count(&follower->sets) - follower->watched;
}
