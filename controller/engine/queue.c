#include "engine/queue.h"

#include "base/mem.h"
#include "base/random.h"

struct queue queue_make(nanos first_delay, nanos longest_delay, uint64_t seed)
{
    return (struct queue){
        .first_delay = MIN(first_delay, longest_delay),
        .longest_delay = longest_delay,
        .seed = seed,
        .next_due = QUEUE_NEVER,
    };
}

void queue_free(struct queue *queue)
{
    map_free(&queue->waiting, free);
    map_free(&queue->failures, free);
    queue->next_due = QUEUE_NEVER;
}

void queue_add(struct queue *queue, const char *key, nanos due)
{
    nanos *waiting = map_get(&queue->waiting, slice_of(key));
    if (waiting == NULL) {
        waiting = mem_alloc(sizeof *waiting);
        *waiting = due;
        map_put(&queue->waiting, slice_of(key), waiting);
    }
    *waiting = MIN(*waiting, due);
    queue->next_due = MIN(queue->next_due, due);
}

unsigned queue_retry(struct queue *queue, const char *key, nanos now)
{
    unsigned *failures = map_get_or_add(&queue->failures, slice_of(key), sizeof *failures);
    ++*failures;
    struct random jitter = {queue->seed ^ (uint64_t)now};
    nanos delay = random_backoff(&jitter, *failures, queue->first_delay, queue->longest_delay);
    queue_add(queue, key, now + delay);
    return *failures;
}

void queue_forget(struct queue *queue, const char *key)
{
    free(map_remove(&queue->failures, slice_of(key)));
}

void queue_forget_idle(struct queue *queue)
{
    MAP_EACH (entry, &queue->failures) {
        if (!queue_holds(queue, entry.key)) {
            queue_forget(queue, entry.key);
        }
    }
}

void queue_drop(struct queue *queue, const char *key)
{
    queue_forget(queue, key);
    free(map_remove(&queue->waiting, slice_of(key)));
}

bool queue_holds(const struct queue *queue, const char *key)
{
    return map_get(&queue->waiting, slice_of(key)) != NULL;
}

unsigned queue_failures(const struct queue *queue, const char *key)
{
    const unsigned *failures = map_get(&queue->failures, slice_of(key));
    return failures != NULL ? *failures : 0;
}

void queue_take(struct queue *queue, nanos now, void (*visit)(void *context, const char *key),
                void *context)
{
    if (now < queue->next_due) {
        return;
    }
    struct map taken = {0};
    queue->next_due = QUEUE_NEVER;
    MAP_EACH (entry, &queue->waiting) {
        nanos *due = entry.value;
        if (*due <= now) {
            map_put(&taken, slice_of(entry.key), due);
            map_remove(&queue->waiting, slice_of(entry.key));
        } else {
            queue->next_due = MIN(queue->next_due, *due);
        }
    }
    MAP_EACH (entry, &taken) {
        visit(context, entry.key);
    }
    map_free(&taken, free);
}
