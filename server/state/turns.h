/*
 * Lets every replica have its turn to write a busy document. Pure; times are by clock_now().
 *
 * A conditional write succeeds only if nobody wrote since the read, so a replica that is far from
 * the store would always lose to a near one. One that keeps losing says so in another document.
 * For a while after that, each of the others writes once and then waits for it.
 */
#ifndef STATE_TURNS_H
#define STATE_TURNS_H

#include "state/records.h"

#define TURNS_WRITERS_MAX 16

struct turn {
    uint32_t writer;
    nanos needs; /* how long a quiet it needs */
    nanos until; /* when its request lapses */
};

/* Its owner sets `self`, and leaves the rest zeroed. */
struct turns {
    uint32_t self;                       /* random, and not 0 */
    uint32_t writers[TURNS_WRITERS_MAX]; /* the latest first, and then zeros */
    nanos written_at;                    /* when we saw the latest write */
    struct turn requests[TURNS_WRITERS_MAX];
    nanos next_request_at;
};

/* The list of writers is kept in the document's header. */
void turns_read_writers(struct turns *turns, const cJSON *list, nanos now);
/* The list for a write of ours. The caller owns it. */
NEVER_NULL cJSON *turns_next_writers(const struct turns *turns);

/* A record for the `other` document that asks for a turn; NULL if we asked just now. */
struct record *turns_ask(struct turns *turns, const struct records *other, nanos round_trip,
                         nanos now);
/* Takes any new record of the other document. */
void turns_hear(struct turns *turns, const struct record *record, nanos now);

/* The earliest that we should write. */
nanos turns_ours_at(const struct turns *turns);

#endif
