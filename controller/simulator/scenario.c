#include "simulator/scenario.h"

void scenario_link_demands(struct scenario *scenario)
{
    /* A pool that nobody asks for may still serve a rival's claims. */
    for (size_t i = 0; i < scenario->pool_count; i++) {
        scenario->pools[i].demand = scenario->demands;
    }
    for (size_t i = scenario->demand_count; i-- > 0;) {
        const struct demand *demand = &scenario->demands[i];
        for (size_t j = 0; !demand->is_on_demand && j < demand->pools.count; j++) {
            scenario->pools[demand->pools.items[j]].demand = demand;
        }
    }
}

struct scenario scenario_defaults(void)
{
    return (struct scenario){
        .name = "Scenario",
        .description = "",
        .staleness = 30 * SECOND,
        .provisioning = 20 * MINUTE,
        .unclaimed = 24 * HOUR,
        .has_lab_state = true,
        .refill = REFILL_RANDOM,
        .overload = 0.85,
        .seeds = 1,
    };
}
