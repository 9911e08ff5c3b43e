/* What a command works with: settings, a loop, and clients of the API server and the proxy. */
#ifndef COMMANDS_CONTEXT_H
#define COMMANDS_CONTEXT_H

#include "commands/settings.h"

struct context {
    const struct settings *settings;
    struct environment env;
};

/* Runs the loop until `is_done`, which is asked each time the loop is about to sleep. */
void context_wait(struct context *context, bool (*is_done)(void *subject), void *subject);
/* Runs the loop until a callback sets the flag. */
void context_wait_for(struct context *context, bool *flag);
/* Runs the loop for that long. */
void context_sleep(struct context *context, nanos time);

struct reply {
    int status;           /* 0 if no answer came */
    struct error failure; /* empty on success */
    cJSON *object;        /* the caller's to free; NULL on failure */
};

/* Makes a call to the API server, and waits for it. */
MUST_CHECK struct reply context_call(struct context *context, struct kube_request request);

const char *context_lease_namespace(const struct context *context);

#endif
