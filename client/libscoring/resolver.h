/* Finds a host's addresses without blocking: getaddrinfo runs on a thread that nobody waits for. */
#ifndef LIBSCORING_RESOLVER_H
#define LIBSCORING_RESOLVER_H

#include <netdb.h>
#include <scoring.h>

#include "base/address.h"

struct lookup;

MUST_CHECK struct lookup *lookup_start(const struct address *address, struct scoring_error *error);
/* Readable once it is done. */
int lookup_fd(const struct lookup *lookup);
bool lookup_is_done(const struct lookup *lookup);
/* Once it is done: the addresses, which it owns, or NULL. */
MUST_CHECK const struct addrinfo *lookup_result(const struct lookup *lookup,
                                                struct scoring_error *error);
/* At any time; a thread that is still at work cleans up after itself. NULL is fine. */
void lookup_free(struct lookup *lookup);

#endif
