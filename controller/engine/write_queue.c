#include "engine/write_queue.h"

#include <utlist.h>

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

void write_queue_add(struct write_queue *queue, struct queued *write, enum write_class class)
{
    write->class = class;
    DL_APPEND(queue->waiting[class], write);
}

void write_queue_remove(struct write_queue *queue, struct queued *write)
{
    DL_DELETE(queue->waiting[write->class], write);
}

static void *first_of(const struct write_queue *queue, enum write_class from, enum write_class to)
{
    while (from < to && queue->waiting[from] == NULL) {
        from++;
    }
    return queue->waiting[from];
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

void write_queue_take(struct write_queue *queue, struct queued *write)
{
    write_queue_remove(queue, write);
    queue->turns =
        write->class >= WRITE_FAILING_WITHDRAWAL ? 0 : MIN(queue->turns + 1, FAILING_TURN);
}
