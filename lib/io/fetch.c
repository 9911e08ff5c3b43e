/*
 * Drives libcurl's multi interface from a libuv loop.
 *
 * libcurl forbids adding or removing a handle from inside its callbacks, and ours may want to. So
 * a call only changes its state, and drive() does the rest once libcurl has returned.
 */
#include "io/fetch.h"

#include <sys/queue.h>

#include "base/mem.h"
#include "io/loop.h"
#include "io/timer.h"
#include "io/transfer.h"

#define IDLE_CONNECTIONS_MAX 64L

struct fetch {
    struct transfer transfer;
    struct fetcher *fetcher;
    void (*on_done)(void *context, const struct fetch_response *response);
    bool added; /* to the multi handle */
    TAILQ_ENTRY(fetch) link;
};

struct fetcher {
    uv_loop_t *loop;
    CURLM *multi;
    struct timer *curl_timer, *start_timer;
    TAILQ_HEAD(, fetch) fetches;
    bool has_pending; /* some call is yet to be added, or cancelled and yet to be removed */
    bool driving;
    bool freed;
};

struct watched_socket {
    uv_poll_t poll;
    struct fetcher *fetcher;
    curl_socket_t fd;
};

static void finish(struct fetcher *fetcher, struct fetch *fetch, CURLcode result)
{
    if (fetch->added) {
        curl_multi_remove_handle(fetcher->multi, fetch->transfer.easy);
    }
    TAILQ_REMOVE(&fetcher->fetches, fetch, link);
    if (!fetch->transfer.cancelled) {
        struct fetch_response response = transfer_response(&fetch->transfer, result);
        fetch->on_done(fetch->transfer.context, &response);
    }
    transfer_close(&fetch->transfer);
    free(fetch);
}

static void apply_pending(struct fetcher *fetcher)
{
    fetcher->has_pending = false;
    for (struct fetch *fetch = TAILQ_FIRST(&fetcher->fetches), *next; fetch != NULL; fetch = next) {
        next = TAILQ_NEXT(fetch, link);
        if (fetch->transfer.cancelled) {
            finish(fetcher, fetch, CURLE_ABORTED_BY_CALLBACK);
        } else if (!fetch->added) {
            CURLcode setup = transfer_begin(&fetch->transfer);
            fetch->added = setup == CURLE_OK &&
                           curl_multi_add_handle(fetcher->multi, fetch->transfer.easy) == CURLM_OK;
            if (!fetch->added) {
                finish(fetcher, fetch, setup != CURLE_OK ? setup : CURLE_FAILED_INIT);
            }
        }
    }
}

static void collect(struct fetcher *fetcher)
{
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(fetcher->multi, &left)) != NULL;) {
        char *fetch = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetch);
        finish(fetcher, (struct fetch *)(void *)fetch, message->data.result);
    }
}

static void destroy(struct fetcher *fetcher)
{
    apply_pending(fetcher);
    curl_multi_cleanup(fetcher->multi);
    curl_global_cleanup();
    timer_free(fetcher->curl_timer);
    timer_free(fetcher->start_timer);
    free(fetcher);
}

static void drive(struct fetcher *fetcher, curl_socket_t fd, int events)
{
    fetcher->driving = true;
    if (fetcher->has_pending) {
        apply_pending(fetcher);
    }
    int running;
    curl_multi_socket_action(fetcher->multi, fd, events, &running);
    collect(fetcher);
    fetcher->driving = false;
    if (fetcher->freed) {
        destroy(fetcher);
    }
}

static void on_timer(void *context)
{
    drive(context, CURL_SOCKET_TIMEOUT, 0);
}

static int on_curl_timer(CURLM *multi, long milliseconds, void *context)
{
    (void)multi;
    struct fetcher *fetcher = context;
    if (milliseconds < 0) {
        timer_stop(fetcher->curl_timer);
    } else {
        /* libcurl rounds down, and does not ask again if it is woken before its time. */
        timer_start(fetcher->curl_timer, milliseconds > 0 ? (milliseconds + 1) * MILLISECOND : 0);
    }
    return 0;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    const struct watched_socket *socket = poll->data;
    /* After an error, reading or writing is how libcurl learns its cause. */
    int ready = (status < 0 || (events & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
                (status < 0 || (events & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0);
    drive(socket->fetcher, socket->fd, ready);
}

static int on_curl_socket(CURL *easy, curl_socket_t fd, int wanted, void *context, void *assigned)
{
    (void)easy;
    struct fetcher *fetcher = context;
    struct watched_socket *socket = assigned;
    if (wanted == CURL_POLL_REMOVE) {
        if (socket != NULL) {
            loop_close_and_free(&socket->poll);
        }
        return 0;
    }
    if (socket == NULL) {
        socket = mem_alloc(sizeof *socket);
        if (uv_poll_init_socket(fetcher->loop, &socket->poll, fd) != 0) {
            /* This call then times out. Telling libcurl would abort every call. */
            free(socket);
            return 0;
        }
        socket->poll.data = socket;
        socket->fetcher = fetcher;
        socket->fd = fd;
        curl_multi_assign(fetcher->multi, fd, socket);
    }
    int events = ((wanted & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                 ((wanted & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
    uv_poll_start(&socket->poll, events, on_poll);
    return 0;
}

struct fetcher *fetcher_new(uv_loop_t *loop)
{
    struct fetcher *fetcher = mem_alloc(sizeof *fetcher);
    fetcher->loop = loop;
    TAILQ_INIT(&fetcher->fetches);
    fetcher->multi =
        mem_check(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL);
    fetcher->curl_timer = timer_new(loop, on_timer, fetcher);
    fetcher->start_timer = timer_new(loop, on_timer, fetcher);
    curl_multi_setopt(fetcher->multi, CURLMOPT_SOCKETFUNCTION, on_curl_socket);
    curl_multi_setopt(fetcher->multi, CURLMOPT_SOCKETDATA, fetcher);
    curl_multi_setopt(fetcher->multi, CURLMOPT_TIMERFUNCTION, on_curl_timer);
    curl_multi_setopt(fetcher->multi, CURLMOPT_TIMERDATA, fetcher);
    curl_multi_setopt(fetcher->multi, CURLMOPT_MAXCONNECTS, IDLE_CONNECTIONS_MAX);
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (fetcher == NULL) {
        return;
    }
    struct fetch *fetch;
    TAILQ_FOREACH (fetch, &fetcher->fetches, link) {
        fetch->transfer.cancelled = true;
    }
    fetcher->freed = true;
    if (!fetcher->driving) {
        destroy(fetcher);
    }
}

static void schedule_pending(struct fetcher *fetcher)
{
    fetcher->has_pending = true;
    timer_start(fetcher->start_timer, 0);
}

struct fetch *fetch_start(struct fetcher *fetcher, const struct fetch_request *request)
{
    struct fetch *fetch = mem_alloc(sizeof *fetch);
    fetch->fetcher = fetcher;
    fetch->on_done = request->on_done;
    transfer_open(&fetch->transfer, request);
    curl_easy_setopt(fetch->transfer.easy, CURLOPT_PRIVATE, fetch);
    TAILQ_INSERT_TAIL(&fetcher->fetches, fetch, link);
    schedule_pending(fetcher);
    return fetch;
}

void fetch_cancel(struct fetch *fetch)
{
    if (fetch != NULL) {
        fetch->transfer.cancelled = true;
        schedule_pending(fetch->fetcher);
    }
}

static bool has_part(CURLU *parts, CURLUPart part)
{
    char *text = NULL;
    bool found = curl_url_get(parts, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return found;
}

static bool check_base_url(CURLU *parts, const char *url, struct error *error)
{
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0) {
        return FAIL(error, "the URL must start with http:// or https://");
    }
    CURLUcode result = curl_url_set(parts, CURLUPART_URL, url, 0);
    if (result != CURLUE_OK) {
        return FAIL(error, "malformed URL: %s", curl_url_strerror(result));
    }
    if (has_part(parts, CURLUPART_USER) || has_part(parts, CURLUPART_PASSWORD)) {
        return FAIL(error, "the URL must not hold a user or a password");
    }
    return strpbrk(url, "?#") == NULL || FAIL(error, "the URL must not have a query or a fragment");
}

char *fetch_base_url(const char *url, struct error *error)
{
    CURLU *parts = mem_check(curl_url());
    bool good = check_base_url(parts, url, error);
    curl_url_cleanup(parts);
    if (!good) {
        return NULL;
    }
    size_t len = strlen(url);
    while (url[len - 1] == '/') {
        len--;
    }
    return mem_copy(url, len);
}
