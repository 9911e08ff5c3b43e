/*
 * A reconciler between a pretend proxy and a pretend API server. The rig defines the functions of
 * libscoring and lib/kube that the engine calls, so the test answers each call when it likes.
 */
#ifndef RIG_H
#define RIG_H

#include "engine/reconciler.h"
#include "unit.h"

#define NO_SCORE (-12345.0)

/* A test with a rig, whose settings it may change before rig_start. */
#define RIG_TEST(name)                                                                             \
    static void name##_body(struct environment *env);                                              \
    TEST(name)                                                                                     \
    {                                                                                              \
        name##_body(rig_open());                                                                   \
        rig_close();                                                                               \
    }                                                                                              \
    static void name##_body(struct environment *env __attribute__((unused)))

/* Runs the loop until the condition holds. */
#define rig_until(condition)                                                                       \
    for (nanos deadline = clock_now() + 30 * SECOND; !(condition); rig_run(MILLISECOND)) {         \
        require(clock_now() < deadline);                                                           \
    }

struct environment *rig_open(void);
void rig_start(void);
void rig_close(void);
void rig_run(nanos time);

/* A ready handle, and its pool if that is new. */
void rig_handle(const char *name, const char *pool, const char *cluster);
void rig_bind(const char *name);
double rig_score(const char *name);
size_t rig_patches(void);
struct gauges rig_gauges(void); /* with empty maps */

/*
 * Sends a ranking of the fleet, such as "a=80 b=closed c=drained". It also becomes the scheduler's
 * mind, which excludes any other cluster. With NULL, the stream fails.
 */
void rig_fleet(const char *scores);
/* Changes the scheduler's mind, unknown to the fleet. */
void rig_scheduler(const char *scores);
/* From now on, a set with this cluster gets no answer, or a failure; NULL for none. */
void rig_stall(const char *cluster);
void rig_fail(const char *cluster);
/* How often this set, such as "a,b", was asked about; with NULL, any set. */
size_t rig_asked(const char *set);

#endif
