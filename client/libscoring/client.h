/* The private definition of struct scoring_client, and the timer that wakes it. */
#ifndef LIBSCORING_CLIENT_H
#define LIBSCORING_CLIENT_H

#include "connection.h"

struct scoring_client {
    struct connection_settings settings;
    char *api_key; /* or NULL */
    size_t max_answer_bytes;
    int timer_fd;
    struct connection *connections;
    TAILQ_HEAD(, scoring_call) calls; /* oldest first */
    bool processing;
    struct scoring_call *next_due; /* where the round of callbacks goes on */
    struct scoring_call *awaited;  /* by the latest scoring_wait; NULL once it is freed */
};

/* Makes the client's descriptor readable after `delay`, and not before. 0 stops the timer. */
void client_set_timer(struct scoring_client *client, nanos delay);

static inline void client_wake(struct scoring_client *client)
{
    client_set_timer(client, 1);
}

/*
 * Copies a caller's struct that starts with its own size, and may be older and shorter than ours,
 * or newer and longer. `known` starts from zero. Gives NULL, or what is wrong.
 */
const char *read_growing_struct(void *known, size_t size, const void *given, size_t size_min);

#endif
