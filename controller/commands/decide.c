#include "commands/decide.h"

static bool has_rankings(void *rankings)
{
    return !rankings_are_awaited(rankings);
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
    decided->rankings =
        rankings_new(&context->env, &inventory->handles, (struct rankings_listener){0});
    /* Answers can lead to further questions, so the pass is made again until it lacks none. */
    do {
        context_wait(context, has_rankings, decided->rankings);
        pass_free(&decided->pass);
        decided->pass = (struct pass){
            .settings = context->settings->policy,
            .resync = true,
            .fleet = rankings_fleet(decided->rankings)->view,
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
}
