#include "api/deferred_task.h"

#include "base/mem.h"

struct deferred_task {
    struct message message;
    void (*run)(void *context);
    void *context;
};

static void deliver(struct message *message)
{
    struct deferred_task *task = CONTAINER_OF(message, struct deferred_task, message);
    if (task->run != NULL) {
        task->run(task->context);
    }
    free(task);
}

struct deferred_task *deferred_task_post(struct message_queue *queue, void (*run)(void *context),
                                         void *context)
{
    struct deferred_task *task = mem_alloc(sizeof *task);
    *task = (struct deferred_task){{.deliver = deliver}, run, context};
    message_queue_post(queue, &task->message);
    return task;
}

void deferred_task_cancel(struct deferred_task *task)
{
    if (task != NULL) {
        task->run = NULL;
    }
}
