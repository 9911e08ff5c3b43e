/*
 * Lets the system tests use the parts of libscoring that scorectl does not. The arguments are
 * pairs of a step and its value (see `steps`), and each result is one line of output:
 *
 *     CODE CAUSE name=score ... | MESSAGE
 *
 * The client's options come from the environment. SIGPIPE is left fatal.
 */
#include <poll.h>
#include <scoring.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/slice.h"

enum {
    CALLS_MAX = 4096,
    NAMES_MAX = 64
};

static struct scoring_client *client;
static struct scoring_call *calls[CALLS_MAX];
static size_t call_count, result_count;
static size_t allocations_left = SIZE_MAX;
static const struct scoring_candidate pair[] = {{.name = "ocpv05"}, {.name = "ocpv06"}};

static bool may_allocate(void)
{
    return allocations_left-- != 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
char *__real_strdup(const char *text), *__wrap_strdup(const char *text);

void *__wrap_malloc(size_t size)
{
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

char *__wrap_strdup(const char *text)
{
    return may_allocate() ? __real_strdup(text) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uint32_t number(const char *text)
{
    return text != NULL ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

static uint32_t timeout_ms(void)
{
    return number(getenv("TIMEOUT_MS"));
}

static struct scoring_client *new_client(struct scoring_error *error)
{
    const struct scoring_options options = {
        .size = sizeof options,
        .url = getenv("URL"),
        .api_key = getenv("KEY"),
        .ca_pem = getenv("CA_PEM"),
        .max_answer_bytes = number(getenv("MAX_ANSWER_BYTES")),
        .connect_timeout_ms = number(getenv("CONNECT_TIMEOUT_MS")),
        .keepalive_ms = number(getenv("KEEPALIVE_MS")),
    };
    return scoring_client_new(&options, error);
}

static void print_line(const struct scoring_error *error, const struct scoring_ranking *ranking)
{
    printf("%s %d", scoring_code_name(error->code), error->cause);
    for (size_t i = 0; ranking != NULL && i < ranking->ranked_count; i++) {
        printf(" %s=%g", ranking->ranked[i]->name, ranking->ranked[i]->score);
    }
    printf(" | %s\n", error->message);
    fflush(stdout);
}

static void print_result(void *context, const struct scoring_result *result)
{
    (void)context;
    result_count++;
    for (size_t i = 0; i < result->outcome_count; i++) {
        print_line(&result->outcomes[i]->error, result->outcomes[i]->ranking);
    }
    if (result->outcome_count == 0) {
        print_line(&result->error, result->ranking);
    }
}

static void finish(struct scoring_call *call)
{
    print_result(NULL, scoring_wait(call));
    scoring_call_free(call);
}

static void rank(char *name)
{
    finish(scoring_evaluate(client, &(struct scoring_candidate){.name = name}, 1, timeout_ms()));
}

/* One name of this many bytes. */
static void rank_long(char *len)
{
    char *name = calloc(number(len) + 1, 1);
    if (name != NULL) {
        rank(memset(name, 'n', number(len)));
    }
    free(name);
}

/* "a,b/c" is two sets. */
static void send_batch(char *text, bool merge)
{
    struct scoring_candidate candidates[NAMES_MAX] = {0};
    struct scoring_set sets[NAMES_MAX] = {0};
    size_t set_count = 0;
    for (size_t used = 0; text != NULL && used < NAMES_MAX; set_count++) {
        sets[set_count].candidates = &candidates[used];
        for (char *names = strsep(&text, "/"); names != NULL && used < NAMES_MAX;) {
            candidates[used++].name = strsep(&names, ",");
            sets[set_count].count++;
        }
    }
    finish(scoring_batch_evaluate(client, sets, set_count, merge, timeout_ms()));
}

static void batch(char *text)
{
    send_batch(text, false);
}

static void merge(char *text)
{
    send_batch(text, true);
}

static void set_key(char *key)
{
    struct scoring_error error;
    if (!scoring_client_set_key(client, key, &error)) {
        print_line(&error, NULL);
    }
}

static void set_timeout(char *milliseconds)
{
    setenv("TIMEOUT_MS", milliseconds, 1);
}

static void set_ca(char *variable)
{
    struct scoring_error error;
    if (!scoring_client_set_tls(client, getenv(variable), NULL, NULL, &error)) {
        print_line(&error, NULL);
    }
}

static void start_many(char *count, __typeof__(scoring_evaluate) *start)
{
    for (size_t i = 0; i < number(count) && call_count < CALLS_MAX; i++) {
        calls[call_count] = start(client, pair, ARRAY_LEN(pair), timeout_ms());
        scoring_notify(calls[call_count++], print_result, NULL);
    }
}

static void start_ranks(char *count)
{
    start_many(count, scoring_evaluate);
}

static void start_watches(char *count)
{
    start_many(count, scoring_watch_rankings);
}

/* Blocks on one watch, for this many results. */
static void follow(char *count)
{
    struct scoring_call *call = scoring_watch_rankings(client, pair, ARRAY_LEN(pair), timeout_ms());
    for (size_t i = 0; i < number(count); i++) {
        print_result(NULL, scoring_wait(call));
    }
    scoring_call_free(call);
}

/* Is an event loop, until this many results have come since the start. */
static void await(char *count)
{
    while (result_count < number(count)) {
        poll(&(struct pollfd){.fd = scoring_client_fd(client), .events = POLLIN}, 1, -1);
        scoring_client_process(client);
    }
}

static void cancel(char *count)
{
    for (size_t i = 0; i < number(count) && call_count > 0; i++) {
        scoring_call_free(calls[--call_count]);
    }
}

/* Leaves the client alone until a file exists. */
static void pause_until(char *path)
{
    while (access(path, F_OK) != 0) {
        poll(NULL, 0, 10);
    }
}

/* Makes a client and a call again and again, and fails each of their allocations in turn. */
static void starve(char *name)
{
    bool starved = true;
    for (size_t spared = 0; starved; spared++) {
        scoring_client_free(client);
        allocations_left = spared;
        struct scoring_error error;
        client = new_client(&error);
        if (client != NULL) {
            rank(name);
        } else {
            print_line(&error, NULL);
        }
        starved = allocations_left > spared;
        allocations_left = SIZE_MAX;
    }
}

static const struct {
    const char *name;
    void (*run)(char *value);
} steps[] = {
    {"rank", rank},         {"long", rank_long},
    {"batch", batch},       {"merge", merge},
    {"key", set_key},       {"ca", set_ca},
    {"follow", follow},     {"await", await},
    {"ranks", start_ranks}, {"watches", start_watches},
    {"cancel", cancel},     {"pause", pause_until},
    {"starve", starve},     {"timeout", set_timeout},
};

int main(int argc, char **argv)
{
    struct scoring_error error;
    client = new_client(&error);
    if (client == NULL) {
        print_line(&error, NULL);
        return EXIT_FAILURE;
    }
    for (int i = 1; i + 1 < argc; i += 2) {
        size_t step = 0;
        while (strcmp(argv[i], steps[step].name) != 0) {
            if (++step == ARRAY_LEN(steps)) {
                abort();
            }
        }
        steps[step].run(argv[i + 1]);
    }
    scoring_client_free(client);
    return EXIT_SUCCESS;
}
