/*
 * Private: looks after what a pool holds. Pure.
 *
 * Refills land on any cluster, so a pool that always gives out its best handle fills up with its
 * worst, and the next class gets those. So once a pool is seen to be in use, its next claim goes to
 * the cluster that would be fullest if the whole pool were claimed, among those that can take it:
 *
 * - one that stays below the fullest cluster, or
 * - one that runs fewer labs than it would with no scores.
 *
 * A cluster that is past a limit takes it only while the pool holds more than an even share there:
 * those handles are bound in the end, and better one at a time than by a class.
 *
 * Only that one handle is promoted. A class soon uses up both allowances, and gets the rest in
 * order of load.
 */
#ifndef POLICY_UPKEEP_H
#define POLICY_UPKEEP_H

#include "policy/balanced.h"

struct upkeep;

NEVER_NULL struct upkeep *upkeep_new(const struct pass *pass, const struct load_model *model,
                                     struct arena *arena);

/*
 * Gives each of one pool's members its serial number, and may promote one. They are sorted by
 * cluster, and then in the order that Poolboy takes them.
 */
void upkeep_pool(struct upkeep *upkeep, struct member *members, size_t count);

#endif
