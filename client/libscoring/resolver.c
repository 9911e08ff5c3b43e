#include "resolver.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "failure.h"

struct lookup {
    struct address address;
    int fd;
    atomic_int owners;
    atomic_bool done; /* publishes the two fields below */
    int status;
    struct addrinfo *addresses;
};

static void resolve(struct lookup *lookup)
{
    char port[8];
    snprintf(port, sizeof port, "%u", lookup->address.port);
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    lookup->status = getaddrinfo(lookup->address.host, port, &hints, &lookup->addresses);
    atomic_store(&lookup->done, true);
    /* One write to a new counter cannot fail. */
    (void)eventfd_write(lookup->fd, 1);
}

static void *run(void *lookup)
{
    resolve(lookup);
    lookup_free(lookup);
    return NULL;
}

/* The thread blocks every signal, so that none meant for the application lands on it. */
static int spawn(struct lookup *lookup)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int status = pthread_create(&thread, NULL, run, lookup);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0) {
        pthread_detach(thread);
    }
    return status;
}

static bool is_numeric(const char *host)
{
    struct in6_addr parsed;
    return inet_pton(AF_INET, host, &parsed) == 1 || inet_pton(AF_INET6, host, &parsed) == 1;
}

struct lookup *lookup_start(const struct address *address, struct scoring_error *error)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    int fd = lookup != NULL ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (fd < 0) {
        failure_errno(error, SCORING_CAUSE_SYSTEM, "cannot look up the host", errno);
        free(lookup);
        return NULL;
    }
    lookup->address = *address;
    lookup->fd = fd;
    if (is_numeric(address->host)) {
        lookup->owners = 1;
        resolve(lookup);
        return lookup;
    }
    lookup->owners = 2;
    int status = spawn(lookup);
    if (status != 0) {
        failure_errno(error, SCORING_CAUSE_SYSTEM, "cannot start a thread", status);
        close(fd);
        free(lookup);
        return NULL;
    }
    return lookup;
}

int lookup_fd(const struct lookup *lookup)
{
    return lookup->fd;
}

bool lookup_is_done(const struct lookup *lookup)
{
    return atomic_load(&lookup->done);
}

const struct addrinfo *lookup_result(const struct lookup *lookup, struct scoring_error *error)
{
    if (lookup->status != 0) {
        failure_set(error, SCORING_CAUSE_RESOLVE, "cannot look up %s: %s", lookup->address.host,
                    gai_strerror(lookup->status));
        return NULL;
    }
    return lookup->addresses;
}

void lookup_free(struct lookup *lookup)
{
    if (lookup != NULL && atomic_fetch_sub(&lookup->owners, 1) == 1) {
        if (lookup->status == 0) {
            freeaddrinfo(lookup->addresses);
        }
        close(lookup->fd);
        free(lookup);
    }
}
