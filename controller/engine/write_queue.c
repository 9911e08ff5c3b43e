#include "engine/write_queue.h"

enum write_class write_class_of(const struct decision *decision, bool has_failed)
{
    if (decision_is_withdrawal(decision)) {
        return has_failed ? WRITE_FAILING_WITHDRAWAL : WRITE_WITHDRAWAL;
    }
    if (has_failed) {
        return WRITE_FAILING;
    }
    if (decision->action != ACTION_PATCH) {
        return WRITE_STATUS_ONLY;
    }
    if (!decision->handle->score.present) {
        return WRITE_FIRST_SCORE;
    }
    return decision->handle->record.score.present ? WRITE_RESCORE : WRITE_NOT_OURS;
}

void write_queue_add(struct write_queue *queue, enum write_class class, const char *key,
                     void *write)
{
    map_put(&queue->waiting[class], slice_of(key), write);
}

void write_queue_remove(struct write_queue *queue, enum write_class class, const char *key)
{
    map_remove(&queue->waiting[class], slice_of(key));
}

static void *first_of(const struct write_queue *queue, enum write_class from, enum write_class to)
{
    for (size_t class = from; class <= to; class ++) {
        MAP_EACH (first, &queue->waiting[class]) {
            return first.value;
        }
    }
    return NULL;
}

void *write_queue_next(const struct write_queue *queue, size_t failing_in_flight)
{
    void *urgent = first_of(queue, WRITE_SECOND_PATCH, WRITE_WITHDRAWAL);
    if (urgent != NULL) {
        return urgent;
    }
    void *ordinary = first_of(queue, WRITE_FIRST_SCORE, WRITE_STATUS_ONLY);
    void *failing = failing_in_flight < FAILING_IN_FLIGHT_MAX
                        ? first_of(queue, WRITE_FAILING_WITHDRAWAL, WRITE_FAILING)
                        : NULL;
    bool is_their_turn = failing != NULL && queue->turns + 1 >= FAILING_TURN;
    return is_their_turn || ordinary == NULL ? failing : ordinary;
}

void write_queue_take(struct write_queue *queue, enum write_class class, const char *key)
{
    write_queue_remove(queue, class, key);
    queue->turns = class >= WRITE_FAILING_WITHDRAWAL ? 0 : MIN(queue->turns + 1, FAILING_TURN);
}

void write_queue_free(struct write_queue *queue)
{
    for (size_t class = 0; class < WRITE_CLASSES; class ++) {
        map_free(&queue->waiting[class], NULL);
    }
}
