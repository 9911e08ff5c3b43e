#include "api/errand.h"

#include "base/mem.h"

struct errand {
    struct letter letter;
    void (*run)(void *context);
    void *context;
};

static void deliver(struct letter *letter)
{
    struct errand *errand = CONTAINER_OF(letter, struct errand, letter);
    if (errand->run != NULL) {
        errand->run(errand->context);
    }
    free(errand);
}

struct errand *errand_post(struct mailbox *mailbox, void (*run)(void *context), void *context)
{
    struct errand *errand = mem_alloc(sizeof *errand);
    *errand = (struct errand){{.deliver = deliver}, run, context};
    mailbox_post(mailbox, &errand->letter);
    return errand;
}

void errand_cancel(struct errand *errand)
{
    if (errand != NULL) {
        errand->run = NULL;
    }
}
