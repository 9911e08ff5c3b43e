/* Budgets and requests for the tests, written as JSON with ' in place of ". */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "disruption/preemption.h"
#include "disruption/routes.h"

/* In namespace "n". */
#define BUDGET(name, spec, status)                                                                 \
    "{'metadata':{'namespace':'n','name':'" name "','generation':2},'spec':{" spec "},"            \
    "'status':{" status "}}"
#define SELECTS(app) "'selector':{'matchLabels':{'app':'" app "'}}"
#define ALLOWS(count) "'observedGeneration':2,'disruptionsAllowed':" #count

#define AUTO_STORE CLEANUP(budget_store_free_pointer)
void budget_store_free_pointer(struct budget_store **store);

NEVER_NULL char *quoted(const char *text); /* for free() */
NEVER_NULL cJSON *tree_of(const char *text);
/* A current store that filters every action. `budgets` is what goes inside a JSON array. */
NEVER_NULL struct budget_store *store_of(const char *budgets);

/* An extender call from start to end. The last two start with no offers. */
MUST_CHECK enum failure_kind answer_extender(enum preemption_protocol protocol,
                                             struct budget_store *store, struct offers *offers,
                                             struct slice request, nanos now, struct buf *out,
                                             struct error *error);
MUST_CHECK answer_function answer_volcano, answer_kube_scheduler;

/* `expected` is the whole answer, or a part of the error. */
void check_answer(answer_function *answer, struct budget_store *store, const char *request,
                  enum failure_kind outcome, const char *expected);

#endif
