/* Making, configuring and freeing a client. Its work is done in process.c. */
#include "client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/text.h"
#include "failure.h"

#define KEY_MAX (16 * KIB)
/* The size of scoring_options in the first release. */
#define OPTIONS_SIZE_MIN (offsetof(struct scoring_options, keepalive_ms) + sizeof(uint32_t))

const char *scoring_version(void)
{
    return SCORING_VERSION;
}

void client_set_timer(struct scoring_client *client, nanos delay)
{
    const struct itimerspec setting = {.it_value = {delay / SECOND, delay % SECOND}};
    /* It fails only on a bad descriptor or value. */
    (void)timerfd_settime(client->timer_fd, 0, &setting, NULL);
}

static void forget_key(struct scoring_client *client)
{
    if (client->api_key != NULL) {
        explicit_bzero(client->api_key, strlen(client->api_key));
        free(client->api_key);
    }
}

bool scoring_client_set_key(struct scoring_client *client, const char *api_key,
                            struct scoring_error *error)
{
    struct slice key = slice_of(api_key);
    if (key.len > 0 && (key.len > KEY_MAX || !text_is_token(key))) {
        return FAILURE(error, SCORING_CAUSE_ARGUMENT,
                       "the key must be visible ASCII with no spaces, and at most 16 KiB");
    }
    char *copy = NULL;
    if (key.len > 0 && (copy = strdup(api_key)) == NULL) {
        return FAILURE_MEMORY(error);
    }
    forget_key(client);
    client->api_key = copy;
    return true;
}

bool scoring_client_set_tls(struct scoring_client *client, const char *ca_pem,
                            const char *certificate_pem, const char *private_key_pem,
                            struct scoring_error *error)
{
    if (!client->settings.endpoint.tls) {
        return (ca_pem == NULL && certificate_pem == NULL && private_key_pem == NULL) ||
               FAILURE(error, SCORING_CAUSE_ARGUMENT, "TLS settings need an https:// URL");
    }
    SSL_CTX *tls_context = transport_context_new(ca_pem, certificate_pem, private_key_pem, error);
    if (tls_context == NULL) {
        return false;
    }
    SSL_CTX_free(client->settings.tls_context);
    client->settings.tls_context = tls_context;
    for (struct connection *each = client->connections; each != NULL; each = each->next) {
        each->retired = true;
        client_wake(client);
    }
    return true;
}

const char *read_growing_struct(void *known, size_t size, const void *given, size_t size_min)
{
    size_t given_size = given != NULL ? *(const size_t *)given : 0;
    if (given_size < size_min) {
        return "options.size must be the sizeof its struct";
    }
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i] != 0) {
            return "an option is set that libscoring " SCORING_VERSION " does not have";
        }
    }
    memcpy(known, given, MIN(given_size, size));
    return NULL;
}

static bool open_descriptors(struct scoring_client *client, struct scoring_error *error)
{
    if ((client->settings.epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (client->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) < 0 ||
        epoll_ctl(client->settings.epoll_fd, EPOLL_CTL_ADD, client->timer_fd,
                  &(struct epoll_event){.events = EPOLLIN}) != 0) {
        failure_errno(error, SCORING_CAUSE_SYSTEM, "cannot make a client", errno);
        return false;
    }
    return true;
}

struct scoring_client *scoring_client_new(const struct scoring_options *options,
                                          struct scoring_error *error)
{
    struct scoring_options known = {0};
    const char *fault = read_growing_struct(&known, sizeof known, options, OPTIONS_SIZE_MIN);
    if (fault != NULL) {
        failure_set(error, SCORING_CAUSE_ARGUMENT, "%s", fault);
        return NULL;
    }
    struct scoring_client *client = calloc(1, sizeof *client);
    if (client == NULL) {
        failure_set(error, SCORING_CAUSE_SYSTEM, "out of memory");
        return NULL;
    }
    TAILQ_INIT(&client->calls);
    client->timer_fd = -1;
    client->settings.epoll_fd = -1;
    client->settings.connect_timeout = OR_DEFAULT(known.connect_timeout_ms, 10000) * MILLISECOND;
    client->settings.keepalive = OR_DEFAULT(known.keepalive_ms, 15000) * MILLISECOND;
    client->max_answer_bytes = OR_DEFAULT(known.max_answer_bytes, 32 * MIB);
    if (!endpoint_parse(known.url, &client->settings.endpoint, error) ||
        !scoring_client_set_key(client, known.api_key, error) ||
        !scoring_client_set_tls(client, known.ca_pem, known.certificate_pem, known.private_key_pem,
                                error) ||
        !open_descriptors(client, error)) {
        scoring_client_free(client);
        return NULL;
    }
    return client;
}

void scoring_client_free(struct scoring_client *client)
{
    if (client == NULL) {
        return;
    }
    while (client->connections != NULL) {
        struct connection *connection = client->connections;
        client->connections = connection->next;
        connection_free(connection);
    }
    for (struct scoring_call *call = TAILQ_FIRST(&client->calls), *next; call != NULL;
         call = next) {
        next = TAILQ_NEXT(call, in_client);
        call_release(call);
        free(call);
    }
    if (client->timer_fd >= 0) {
        close(client->timer_fd);
    }
    if (client->settings.epoll_fd >= 0) {
        close(client->settings.epoll_fd);
    }
    SSL_CTX_free(client->settings.tls_context);
    forget_key(client);
    free(client);
}

int scoring_client_fd(const struct scoring_client *client)
{
    return client->settings.epoll_fd;
}
