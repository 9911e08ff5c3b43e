#include "engine/subjects.h"

#include "base/log.h"
#include "base/mem.h"
#include "engine/limiter.h"
#include "engine/resources.h"
#include "engine/store.h"
#include "io/timer.h"

#define IN_FLIGHT_MAX 8
#define FETCH_TIMEOUT (10 * SECOND)
#define THROTTLED_MAX 5

struct request {
    struct subjects *subjects;
    char *namespace, *name;
    struct {
        char **items;
        size_t count, capacity;
    } pool_keys;
    bool needed;
    unsigned throttled;
    struct kube_call *call; /* NULL while it is in a line */
};

struct subjects {
    struct subjects_options options;
    struct map requests;
    struct map current; /* the keys that were asked for since they last expired */
    /* Two lines, in order: checking a cached placement can wait, and a handle with none cannot. */
    struct map needed, to_verify;
    size_t in_flight;
    struct limiter pause;
    struct timer *timer;
};

static void free_request(void *pointer)
{
    struct request *request = pointer;
    kube_call_cancel(request->call);
    for (size_t i = 0; i < request->pool_keys.count; i++) {
        free(request->pool_keys.items[i]);
    }
    free(request->pool_keys.items);
    free(request->namespace);
    free(request->name);
    free(request);
}

static struct map *line_of(const struct request *request)
{
    return request->needed ? &request->subjects->needed : &request->subjects->to_verify;
}

static void join_line(struct request *request)
{
    map_put(line_of(request), slice_of(object_key(request->namespace, request->name).text),
            request);
}

static void leave_line(struct request *request)
{
    map_remove(line_of(request), slice_of(object_key(request->namespace, request->name).text));
}

static struct request *first_in_line(const struct subjects *subjects)
{
    MAP_EACH (first, map_count(&subjects->needed) > 0 ? &subjects->needed : &subjects->to_verify) {
        return first.value;
    }
    return NULL;
}

static struct subject *read_response(const struct kube_response *response, struct error *error)
{
    if (response->status == 404) {
        return subject_absent(SUBJECT_MISSING);
    }
    if (response->failure != NULL) {
        error_set(error, "%s", response->failure);
        return subject_absent(SUBJECT_UNREADABLE);
    }
    struct subject *subject = subject_read(response->object, error);
    return subject != NULL ? subject : subject_absent(SUBJECT_UNREADABLE);
}

static void finish(struct request *request, const struct kube_response *response)
{
    const struct subjects_options *options = &request->subjects->options;
    struct object_key key = object_key(request->namespace, request->name);
    struct error error = {""};
    struct subject *fresh = read_response(response, &error);
    struct subject *old = map_put(options->known, slice_of(key.text), fresh);
    if (fresh->state == SUBJECT_UNREADABLE && (old == NULL || old->state != fresh->state)) {
        log_warn("cannot read a subject", LOG_TEXT("subject", key.text),
                 LOG_TEXT("error", error.message));
    }
    bool urgent = request->needed && (old == NULL || fresh->placements.count > 0);
    if (old != NULL) {
        options->retire(options->context, old);
    }
    map_remove(&request->subjects->requests, slice_of(key.text));
    for (size_t i = 0; options->on_fetched != NULL && i < request->pool_keys.count; i++) {
        options->on_fetched(options->context, request->pool_keys.items[i], urgent);
    }
    free_request(request);
}

static void pump(void *context);

static void on_response(void *context, const struct kube_response *response)
{
    struct request *request = context;
    struct subjects *subjects = request->subjects;
    request->call = NULL;
    subjects->in_flight--;
    if (response->status == 429 || response->retry_after > 0) {
        limiter_hold(&subjects->pause, response->retry_after, clock_now());
    }
    if (response->status == 429 && ++request->throttled <= THROTTLED_MAX) {
        join_line(request);
    } else {
        finish(request, response);
    }
    pump(subjects);
}

static void pump(void *context)
{
    struct subjects *subjects = context;
    while (subjects->in_flight < IN_FLIGHT_MAX) {
        struct request *request = first_in_line(subjects);
        if (request == NULL) {
            return;
        }
        nanos delay = limiter_delay(&subjects->pause, clock_now());
        if (delay > 0) {
            timer_start(subjects->timer, delay);
            return;
        }
        leave_line(request);
        subjects->in_flight++;
        struct kube_request get = {
            .resource = SUBJECT_RESOURCE,
            .namespace = request->namespace,
            .name = request->name,
            .timeout = FETCH_TIMEOUT,
            .on_done = on_response,
            .context = request,
        };
        request->call = kube_call_start(subjects->options.client, &get);
    }
}

struct subjects *subjects_new(const struct subjects_options *options)
{
    struct subjects *subjects = mem_alloc(sizeof *subjects);
    subjects->options = *options;
    subjects->timer = timer_new(kube_client_loop(options->client), pump, subjects);
    return subjects;
}

void subjects_free(struct subjects *subjects)
{
    if (subjects == NULL) {
        return;
    }
    map_free(&subjects->requests, free_request);
    map_free(&subjects->current, NULL);
    map_free(&subjects->needed, NULL);
    map_free(&subjects->to_verify, NULL);
    timer_free(subjects->timer);
    free(subjects);
}

static struct request *new_request(struct subjects *subjects, struct reference subject,
                                   struct slice key)
{
    struct request *request = mem_alloc(sizeof *request);
    request->subjects = subjects;
    request->namespace = mem_text(subject.namespace);
    request->name = mem_text(subject.name);
    map_put(&subjects->requests, key, request);
    map_put(&subjects->current, key, subjects);
    join_line(request);
    return request;
}

static void subscribe(struct request *request, const char *pool_key, bool needed)
{
    if (needed && !request->needed && request->call == NULL) {
        leave_line(request);
        request->needed = true;
        join_line(request);
    }
    request->needed |= needed;
    for (size_t i = 0; i < request->pool_keys.count; i++) {
        if (strcmp(request->pool_keys.items[i], pool_key) == 0) {
            return;
        }
    }
    *ARRAY_PUSH(&request->pool_keys) = mem_text(pool_key);
}

bool subjects_want(struct subjects *subjects, const struct handle *handle, const struct pool *pool)
{
    enum subject_need need = placement_need(handle, pool);
    if (need == SUBJECTS_UNUSED) {
        return true;
    }
    bool all_known = true;
    for (size_t i = 0; i < handle->subjects.count; i++) {
        struct reference subject = handle->subjects.items[i];
        struct object_key name = object_key(subject.namespace, subject.name);
        struct slice key = slice_of(name.text);
        struct request *request = map_get(&subjects->requests, key);
        if (request == NULL && map_get(&subjects->current, key) == NULL) {
            request = new_request(subjects, subject, key);
        }
        if (request != NULL) {
            subscribe(request, store_slot_key(handle).text, need == SUBJECTS_NEEDED);
        }
        all_known &= map_get(subjects->options.known, key) != NULL;
    }
    pump(subjects);
    return all_known || need == SUBJECTS_TO_VERIFY;
}

void subjects_expire(struct subjects *subjects, const struct handle *handle)
{
    for (size_t i = 0; i < handle->subjects.count; i++) {
        struct reference subject = handle->subjects.items[i];
        map_remove(&subjects->current, slice_of(object_key(subject.namespace, subject.name).text));
    }
}

void subjects_expire_all(struct subjects *subjects)
{
    const struct subjects_options *options = &subjects->options;
    MAP_EACH (entry, options->known) {
        struct slice key = slice_of(entry.key);
        if (map_get(&subjects->current, key) == NULL) {
            options->retire(options->context, map_remove(options->known, key));
        }
    }
    map_free(&subjects->current, NULL);
}

size_t subjects_pending(const struct subjects *subjects)
{
    return map_count(&subjects->requests);
}
