#include "serve/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "io/loop.h"
#include "io/timer.h"

#define BACKLOG 4096
#define ACCEPTS_A_TURN 32
#define PAUSE (50 * MILLISECOND)

struct listener {
    uv_poll_t poll;
    int fd;
    struct timer *rest;
    nanos next_warning;
    struct listener_options options;
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct http_peer describe(const union endpoint *endpoint)
{
    struct http_peer peer = {0};
    char host[INET6_ADDRSTRLEN] = "";
    const struct in6_addr *v6 = &endpoint->v6.sin6_addr;
    bool is_v6 = endpoint->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(v6);
    const void *v4 = endpoint->any.sa_family == AF_INET ? (const void *)&endpoint->v4.sin_addr
                                                        : &v6->s6_addr[12];
    inet_ntop(is_v6 ? AF_INET6 : AF_INET, is_v6 ? v6 : v4, host, sizeof host);
    uint16_t port =
        endpoint->any.sa_family == AF_INET ? endpoint->v4.sin_port : endpoint->v6.sin6_port;
    snprintf(peer.address, sizeof peer.address, is_v6 ? "[%s]:%u" : "%s:%u", host, ntohs(port));
    return peer;
}

/* Accepted sockets inherit these, which saves the calls for each connection. */
static void set_options(int fd, int family)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {SOL_SOCKET, SO_REUSEADDR, 1},
        {IPPROTO_TCP, TCP_NODELAY, 1},
        /* Detects a dead peer in about two minutes. */
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60},
        {IPPROTO_TCP, TCP_KEEPINTVL, 15},
        {IPPROTO_TCP, TCP_KEEPCNT, 4},
        /* Without this, the kernel buffers megabytes for each caller that does not read. */
        {IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 * 1024},
    };
    /* The port works without any of them, so a kernel that lacks one is no error. */
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    }
    if (family == AF_INET6) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
}

static int listen_on(const struct addrinfo *candidate)
{
    int fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    set_options(fd, candidate->ai_family);
    if (bind(fd, candidate->ai_addr, candidate->ai_addrlen) != 0 || listen(fd, BACKLOG) != 0) {
        int cause = errno;
        close(fd);
        return -cause;
    }
    return fd;
}

/* Returns a descriptor or a negative errno. It skips only addresses that this host lacks. */
static int listen_on_first(const struct addrinfo *candidates, int family)
{
    int result = -EADDRNOTAVAIL;
    for (int pass = 0; pass < 2; pass++) {
        for (const struct addrinfo *each = candidates; each != NULL; each = each->ai_next) {
            bool is_absent = result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT;
            if (is_absent && (each->ai_family == family) == (pass == 0)) {
                result = listen_on(each);
            }
        }
    }
    return result;
}

static int open_socket(const struct address *address, struct error *error)
{
    bool is_everywhere = address->host[0] == '\0';
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    struct addrinfo *candidates = NULL;
    int failure = getaddrinfo(is_everywhere ? NULL : address->host, port, &hints, &candidates);
    int fd = -1;
    if (failure == 0) {
        fd = listen_on_first(candidates, is_everywhere ? AF_INET6 : AF_INET);
        freeaddrinfo(candidates);
    }
    if (fd < 0) {
        error_set(error,
                  strchr(address->host, ':') != NULL ? "cannot listen on [%s]:%s: %s"
                                                     : "cannot listen on %s:%s: %s",
                  address->host, port, failure != 0 ? gai_strerror(failure) : uv_strerror(fd));
    }
    return fd;
}

static void pause_accepting(struct listener *listener, int cause)
{
    nanos now = clock_now();
    if (now >= listener->next_warning) {
        listener->next_warning = now + MINUTE;
        log_warn("cannot accept connections for now", LOG_TEXT("name", listener->options.name),
                 LOG_TEXT("error", uv_strerror(-cause)));
    }
    uv_poll_stop(&listener->poll);
    timer_start(listener->rest, PAUSE);
    listener->options.on_exhausted(listener->options.context);
}

static void accept_some(struct listener *listener, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        union endpoint from = {0};
        socklen_t len = sizeof from;
        int fd = accept4(listener->fd, &from.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            struct http_peer peer = describe(&from);
            listener->options.on_connection(listener->options.context, fd, &peer);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            /* Out of descriptors, accept fails even with no caller. The next poll shows if one
             * waits. */
            if (i == 0) {
                pause_accepting(listener, errno);
            }
            return;
        }
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    if (status < 0) {
        pause_accepting(poll->data, -status);
    } else {
        accept_some(poll->data, ACCEPTS_A_TURN);
    }
}

static void start_accepting(void *context)
{
    struct listener *listener = context;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

struct listener *listener_new(uv_loop_t *loop, const struct listener_options *options,
                              struct error *error)
{
    int fd = open_socket(options->address, error);
    if (fd < 0) {
        return NULL;
    }
    struct listener *listener = mem_alloc(sizeof *listener);
    union endpoint bound = {0};
    int failure = getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) != 0
                      ? -errno
                      : uv_poll_init(loop, &listener->poll, fd);
    if (failure != 0) {
        error_set(error, "cannot watch the listening socket: %s", uv_strerror(failure));
        close(fd);
        free(listener);
        return NULL;
    }
    listener->poll.data = listener;
    listener->fd = fd;
    listener->rest = timer_new(loop, start_accepting, listener);
    listener->options = *options;
    start_accepting(listener);
    struct http_peer self = describe(&bound);
    log_info("listening", LOG_TEXT("name", options->name), LOG_TEXT("address", self.address));
    return listener;
}

void listener_accept_waiting(struct listener *listener)
{
    accept_some(listener, BACKLOG + 1);
}

void listener_free(struct listener *listener)
{
    if (listener != NULL) {
        timer_free(listener->rest);
        loop_close_and_free(&listener->poll);
        close(listener->fd);
    }
}
