/* The inside of a scoring_client. */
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

/* Makes the client's descriptor readable. */
void client_wake(struct scoring_client *client);

#endif
