/*
 * A pretend API server and scheduler around the policy. Objects are kept as JSON and read anew for
 * each pass, so whatever the policy remembers has been through its patches. In the JSON given to
 * these functions, ' stands for ".
 */
#ifndef SITE_H
#define SITE_H

#include "policy/inventory.h"
#include "policy/patch.h"
#include "unit.h"

#define NO_SCORE (-12345.0)
#define NO_CRASH SIZE_MAX

struct site {
    cJSON *objects; /* by name */
    struct policy_settings settings;
    bool between_resyncs;
    /*
     * The proxy's fleet, such as "a=80 b=70:30/100 c=closed d=? e=drained"; or NULL. After a score
     * may come the cores used, the capacity, "<50" for a limit and "+0/2" for GPUs. "?" is a known
     * cluster with no score.
     */
    const char *view;
    nanos now, observed; /* the time, and that of the view's figures */
    size_t crash_after;  /* this many writes of a pass land */

    /* Of the last pass. */
    struct inventory inventory;
    struct pass pass;
    const char *scores;
    struct buf asked; /* "a,b|c|" for two sets */
    size_t writes, spec_writes;
};

/* A test that gets `site`, which starts with the pool "lab" and the default settings. */
#define SITE_TEST(name)                                                                            \
    static void name##_body(struct site *site);                                                    \
    TEST(name)                                                                                     \
    {                                                                                              \
        struct site site = site_new();                                                             \
        name##_body(&site);                                                                        \
        site_free(&site);                                                                          \
    }                                                                                              \
    static void name##_body(struct site *site)

#define assert_score(site, name, value) site_expect_score(site, name, value, __LINE__)
#define assert_reason(site, name, why) assert_int_equal(site_decision(site, name)->reason, why)

cJSON *site_json(const char *format, ...) PRINTF_LIKE(1, 2);
struct site site_new(void);
void site_free(struct site *site);

void site_pool(struct site *site, const char *name);
/* A ready, healthy handle of "lab", younger than the others. `clusters` is "a", "a,b" or NULL. */
void site_handle(struct site *site, const char *name, const char *clusters);
/* Makes or replaces a subject. */
void site_subject(struct site *site, const char *name, const char *job_vars);
/* Points a handle at `subjects`: "x" or "x,y". */
void site_run(struct site *site, const char *handle, const char *subjects);
/* A merge patch, by someone else. */
void site_patch(struct site *site, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void site_bind(struct site *site, const char *name);

/*
 * Runs a pass, and returns how many writes it made. `scores` is such as "a=80 b=?": "?" leaves a
 * cluster out of the answer, "*" names them all, and one that is not named is excluded. With NULL
 * the proxy is down.
 */
size_t site_pass(struct site *site, const char *scores);
size_t site_undo(struct site *site);
const struct ranking *site_rank(struct clusters clusters, const char *scores, struct arena *arena);

double site_score(const struct site *site, const char *name);
void site_expect_score(const struct site *site, const char *name, double score, int line);
const struct decision *site_decision(const struct site *site, const char *name);
/* Checks the JSON at a path such as "status.placements"; "null" if there is none. */
void site_expect(const struct site *site, const char *name, const char *path, const char *json);

#endif
