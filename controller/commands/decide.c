#include "commands/decide.h"

/* A single pass does not follow the fleet, and any answer within the proxy's TTL will do. */
static const struct fleet_state no_fleet = {.status = FLEET_STATUS_UNRANKED};

static bool has_fleet(void *watcher)
{
    return fleet_watcher_state(watcher)->status != FLEET_STATUS_STARTING;
}

static bool has_rankings(void *rankings)
{
    return !rankings_are_awaited(rankings);
}

static void open_proxy_side(struct context *context, const struct inventory *inventory,
                            struct decided *decided)
{
    const struct engine_settings *settings = &context->settings->engine;
    decided->guard.delay = confirmation_delay(settings);
    decided->guard.stats = &decided->stats;
    answer_guard_seed(&decided->guard, &inventory->handles);
    decided->watcher = fleet_watcher_new(&(struct fleet_watcher_options){
        .loop = &context->loop,
        .link = context->link,
        .settings = settings,
        .guard = &decided->guard,
    });
    context_wait(context, has_fleet, decided->watcher);
    decided->rankings = rankings_new(&(struct rankings_options){
        .loop = &context->loop,
        .link = context->link,
        .settings = settings,
        .policy = &context->settings->policy,
        .fleet = &no_fleet,
        .guard = &decided->guard,
        .stats = &decided->stats,
    });
}

static void log_failures(struct decided *decided)
{
    const struct pass *pass = &decided->pass;
    const struct pass_pool *example = NULL;
    for (size_t i = 0; i < pass->pools.count; i++) {
        if (pass->pools.items[i].failure != NULL) {
            example = &pass->pools.items[i];
            decided->failed_pools++;
        }
    }
    if (example != NULL) {
        rankings_log_failure(decided->rankings, example, decided->failed_pools);
    }
}

void decide_inventory(struct context *context, const struct inventory *inventory,
                      struct decided *decided)
{
    open_proxy_side(context, inventory, decided);
    /* Answers can lead to further questions, so the pass is made again until it lacks none. */
    do {
        context_wait(context, has_rankings, decided->rankings);
        pass_free(&decided->pass);
        decided->pass = (struct pass){
            .settings = context->settings->policy,
            .resync = true,
            .fleet = fleet_watcher_state(decided->watcher)->view,
            .wall = clock_wall(),
        };
        inventory_fill_pass(inventory, &decided->pass);
        rankings_decide(decided->rankings, &decided->pass);
    } while (rankings_are_awaited(decided->rankings));
    log_failures(decided);
}

void decided_free(struct decided *decided)
{
    pass_free(&decided->pass);
    rankings_free(decided->rankings);
    fleet_watcher_free(decided->watcher);
    answer_guard_free(&decided->guard);
    stats_free(&decided->stats);
}
