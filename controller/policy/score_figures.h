/*
 * Private: with no capacity file, the scheduler's scores stand in for figures. Their scale is not
 * known, so a claim's size and the tolerance are shares of their range. Pure.
 */
#ifndef POLICY_SCORE_FIGURES_H
#define POLICY_SCORE_FIGURES_H

#include "policy/claim_size.h"

struct score_figures {
    struct fleet_view fleet; /* the ranked clusters, with loads that rise as their scores fall */
    struct claim_size claim;
    double tolerance;
    double magnification; /* the most that a point of score can move a load */
};

struct score_figures score_figures_of(const struct ranking_index *ranking, struct arena *arena);

/* What a run of claims on one cluster counts as. So a few follow the ranking, and many take turns.
 */
double score_figures_weigh(double claims);

#endif
