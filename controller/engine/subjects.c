#include "engine/subjects.h"

#include "base/limiter.h"
#include "base/log.h"
#include "base/mem.h"
#include "engine/call_slots.h"
#include "engine/resources.h"
#include "io/timer.h"
#include "model/objects.h"

#define FETCH_TIMEOUT (10 * SECOND)
#define THROTTLED_MAX 5

/* In the order that they are served. */
enum urgency {
    READ_FIRST,  /* a handle cannot be scored without it */
    READ_AGAIN,  /* it may have gained a cluster, or show where a bound handle is */
    READ_VERIFY, /* only to check a cached placement */
    URGENCIES
};

struct request {
    struct subjects *subjects;
    char *namespace, *name, *key;
    enum urgency urgency;
    unsigned throttled;
    nanos wanted_at, sent_at;
    struct kube_call *call; /* NULL while it waits */
};

struct subjects {
    struct kube_client *client;
    struct map *known;
    subject_listener *on_fetched;
    void *context;
    struct map requests;
    struct map current; /* the keys that were asked for since they last expired */
    struct map waiting[URGENCIES];
    struct call_slots slots;
    struct limiter pause;
    struct timer *timer;
};

static void free_request(void *pointer)
{
    struct request *request = pointer;
    kube_call_cancel(request->call);
    free(request->namespace);
    free(request->name);
    free(request->key);
    free(request);
}

static void enqueue(struct request *request)
{
    map_put(&request->subjects->waiting[request->urgency], slice_of(request->key), request);
}

static void dequeue(struct request *request)
{
    map_remove(&request->subjects->waiting[request->urgency], slice_of(request->key));
}

static struct request *next_request(const struct subjects *subjects)
{
    for (size_t urgency = 0; urgency < URGENCIES; urgency++) {
        MAP_EACH (first, &subjects->waiting[urgency]) {
            return first.value;
        }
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
    struct subjects *subjects = request->subjects;
    struct error error = {""};
    struct subject *fresh = read_response(response, &error);
    struct subject *old = map_put(subjects->known, slice_of(request->key), fresh);
    if (fresh->state == SUBJECT_UNREADABLE && (old == NULL || old->state != fresh->state)) {
        log_warn("cannot read a subject", LOG_TEXT("subject", request->key),
                 LOG_TEXT("error", error.message));
    }
    bool urgent = request->urgency == READ_FIRST ||
                  (request->urgency == READ_AGAIN && fresh->placements.count > 0);
    free(old);
    map_remove(&subjects->requests, slice_of(request->key));
    if (subjects->on_fetched != NULL) {
        subjects->on_fetched(subjects->context, urgent);
    }
    free_request(request);
}

static void send_requests(void *context);

static void on_response(void *context, const struct kube_response *response)
{
    struct request *request = context;
    struct subjects *subjects = request->subjects;
    request->call = NULL;
    call_slots_release(&subjects->slots, request->sent_at);
    if (response->status == 429 || response->retry_after > 0) {
        limiter_hold(&subjects->pause, response->retry_after, clock_now());
    }
    if (response->status == 429 && ++request->throttled <= THROTTLED_MAX) {
        enqueue(request);
    } else {
        finish(request, response);
    }
    send_requests(subjects);
}

static void send_requests(void *context)
{
    struct subjects *subjects = context;
    struct request *request = NULL;
    while ((request = next_request(subjects)) != NULL) {
        nanos now = clock_now();
        nanos delay = MAX(limiter_delay(&subjects->pause, now),
                          call_slots_delay(&subjects->slots, request->urgency == READ_FIRST, now));
        if (delay > 0) {
            timer_start(subjects->timer, delay);
            return;
        }
        dequeue(request);
        call_slots_take(&subjects->slots, now);
        request->sent_at = now;
        struct kube_request get = {
            .resource = SUBJECT_RESOURCE,
            .namespace = request->namespace,
            .name = request->name,
            .timeout = FETCH_TIMEOUT,
            .on_done = on_response,
            .context = request,
        };
        request->call = kube_call_start(subjects->client, &get);
    }
}

struct subjects *subjects_new(struct environment *env, struct map *known,
                              subject_listener *on_fetched, void *context)
{
    struct subjects *subjects = mem_alloc(sizeof *subjects);
    *subjects = (struct subjects){
        .client = env->client, .known = known, .on_fetched = on_fetched, .context = context};
    subjects->timer = timer_new(&env->loop, send_requests, subjects);
    return subjects;
}

void subjects_free(struct subjects *subjects)
{
    map_free(&subjects->requests, free_request);
    map_free(&subjects->current, NULL);
    for (size_t urgency = 0; urgency < URGENCIES; urgency++) {
        map_free(&subjects->waiting[urgency], NULL);
    }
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
    request->key = mem_copy(key.data, key.len);
    request->urgency = READ_VERIFY;
    request->wanted_at = clock_now();
    map_put(&subjects->requests, key, request);
    map_put(&subjects->current, key, subjects);
    enqueue(request);
    return request;
}

static void hasten(struct request *request, enum urgency urgency)
{
    if (urgency < request->urgency) {
        dequeue(request);
        request->urgency = urgency;
        if (request->call == NULL) {
            enqueue(request);
        }
    }
}

bool subjects_want(struct subjects *subjects, const struct handle *handle, enum subject_need need)
{
    if (need == SUBJECTS_UNUSED) {
        return true;
    }
    bool all_known = true;
    for (size_t i = 0; i < handle->subjects.count; i++) {
        struct reference subject = handle->subjects.items[i];
        struct object_key name = object_key(subject.namespace, subject.name);
        struct slice key = slice_of(name.text);
        bool is_current = map_get(&subjects->current, key) != NULL;
        if (is_current && need == SUBJECTS_TO_VERIFY && !handle->bound) {
            continue;
        }
        struct request *request = map_get(&subjects->requests, key);
        if (request == NULL && !is_current) {
            request = new_request(subjects, subject, key);
        }
        bool is_known = map_get(subjects->known, key) != NULL;
        if (request != NULL) {
            enum urgency if_needed = is_known ? READ_AGAIN : READ_FIRST;
            enum urgency otherwise = handle->bound && !is_known ? READ_AGAIN : READ_VERIFY;
            hasten(request, need == SUBJECTS_NEEDED ? if_needed : otherwise);
            send_requests(subjects);
        }
        all_known &= is_known;
    }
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
    MAP_EACH (entry, subjects->known) {
        struct slice key = slice_of(entry.key);
        if (map_get(&subjects->current, key) == NULL) {
            free(map_remove(subjects->known, key));
        }
    }
    map_free(&subjects->current, NULL);
}

size_t subjects_pending(const struct subjects *subjects)
{
    return map_count(&subjects->requests);
}

nanos subjects_oldest_wait(const struct subjects *subjects)
{
    nanos oldest = 0;
    MAP_EACH (entry, &subjects->requests) {
        const struct request *request = entry.value;
        oldest = earliest(oldest, request->urgency == READ_FIRST ? request->wanted_at : 0);
    }
    return oldest;
}
