/* Budgets and requests for the tests, written as JSON with ' in place of ". */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "disruption/answers.h"

/* In namespace "n". */
#define BUDGET(name, spec, status)                                                                 \
    "{'metadata':{'namespace':'n','name':'" name "','generation':2},'spec':{" spec "},"            \
    "'status':{" status "}}"
#define SELECTS(app) "'selector':{'matchLabels':{'app':'" app "'}}"
#define ALLOWS(count) "'observedGeneration':2,'disruptionsAllowed':" #count

#define AUTO_GUARD CLEANUP(guard_free_pointer)
void guard_free_pointer(struct guard **guard);

NEVER_NULL char *quoted(const char *text); /* for free() */
NEVER_NULL cJSON *tree_of(const char *text);
/* A current guard that filters every action. `budgets` is what goes inside a JSON array. */
NEVER_NULL struct guard *guard_of(const char *budgets);

/* `expected` is the whole answer, or a part of the error. */
void check_answer(answer_function *answer, struct guard *guard, const char *request,
                  enum guard_outcome outcome, const char *expected);

#endif
