/*
 * The least that a server can spend on a request: bare epoll, fixed bytes and no checks.
 *
 * Usage: limit_server http1|http2|grpc PORT ANSWER_FILE
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "limit.h"

enum {
    FILES_MAX = 1024,
    EVENTS_MAX = 64
};

static struct limit_answer answer;
static char http1_answer[sizeof answer.body + 256];
static size_t http1_size;
/* By file descriptor; NULL for HTTP/1.1. */
static nghttp2_session *sessions[FILES_MAX];

static void load_answer(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        err(1, "%s", path);
    }
    answer.size = fread(answer.body, 1, sizeof answer.body, file);
    fclose(file);
    http1_size = (size_t)snprintf(http1_answer, sizeof http1_answer,
                                  "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                                  "X-Cache: HIT\r\nContent-Length: %zu\r\n\r\n%.*s",
                                  answer.size, (int)answer.size, (const char *)answer.body);
}

static int listen_on(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, 128) != 0) {
        err(1, "port %s", port);
    }
    return fd;
}

static void watch(int poller, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    if (fd >= FILES_MAX || epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) != 0) {
        err(1, "epoll_ctl");
    }
}

static bool serve(int fd)
{
    static uint8_t input[65536];
    ssize_t size = read(fd, input, sizeof input);
    if (size <= 0) {
        return false;
    }
    if (sessions[fd] != NULL) {
        return limit_http2_serve(sessions[fd], fd, input, (size_t)size);
    }
    /* The benchmark's request ends with its JSON, and the next is not sent before the answer. */
    return input[size - 1] != '}' || write(fd, http1_answer, http1_size) == (ssize_t)http1_size;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        errx(2, "usage: limit_server http1|http2|grpc PORT ANSWER_FILE");
    }
    signal(SIGPIPE, SIG_IGN);
    bool http1 = strcmp(argv[1], "http1") == 0;
    answer.grpc = strcmp(argv[1], "grpc") == 0;
    load_answer(argv[3]);
    int listener = listen_on(argv[2]);
    int poller = epoll_create1(0);
    watch(poller, listener);

    for (;;) {
        struct epoll_event events[EVENTS_MAX];
        int count = epoll_wait(poller, events, EVENTS_MAX, -1);
        for (int i = 0; i < count; i++) {
            int fd = events[i].data.fd;
            if (fd == listener) {
                int accepted = accept(listener, NULL, NULL);
                watch(poller, accepted);
                sessions[accepted] = http1 ? NULL : limit_http2_new(&answer);
            } else if (!serve(fd)) {
                nghttp2_session_del(sessions[fd]);
                close(fd);
            }
        }
    }
}
