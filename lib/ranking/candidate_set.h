/*
 * A set of candidates has one canonical form, its key: the candidates sorted and without repeats,
 * each as its name, handle name and handle namespace, with a NUL after each of the three. Two
 * requests mean the same set exactly when their keys are equal.
 */
#ifndef RANKING_CANDIDATE_SET_H
#define RANKING_CANDIDATE_SET_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "ranking/candidate.h"

struct candidates {
    struct candidate *items;
    size_t count;
};

/* The order of a key. An empty handle field equals an absent one. */
int candidate_compare(const struct candidate *a, const struct candidate *b);

/* Checks the limits, and appends the key. Sorts `candidates`, whose texts must be valid UTF-8. */
MUST_CHECK bool candidate_set_key(struct candidates candidates, struct buf *key,
                                  struct error *error);

/* Whether bytes from outside are a key. The functions below take only a key. */
bool candidate_set_is_key(struct slice bytes);

/* Removes the first candidate from `*rest`, a key or what is left of one, and points into it. */
bool candidate_set_next(struct slice *rest, struct candidate *candidate);
/* The array lives in `arena`; its texts point into `key`. */
struct candidates candidate_set_list(struct slice key, struct arena *arena);
bool candidate_set_has(struct slice key, const char *cluster);

#endif
