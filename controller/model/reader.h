/*
 * Private: copies the fields of a Kubernetes object into one allocation of exactly the size needed.
 *
 * The first fault sticks and later calls do no harm, so code that fills a struct checks nothing.
 */
#ifndef MODEL_READER_H
#define MODEL_READER_H

#include "base/arena.h"
#include "model/model.h"

struct reader {
    struct arena scratch; /* holds the first run's result */
    char *block;          /* holds the second's; NULL during the first */
    size_t used;
    bool failed;
    struct error *error;
};

/* Runs `fill` twice, to measure and then to build. Returns the block to free(), or NULL. */
MUST_CHECK void *reader_run(const cJSON *object, size_t size,
                            void (*fill)(struct reader *, const cJSON *object, void *result),
                            struct error *error);

void reader_fail(struct reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
NEVER_NULL void *reader_alloc(struct reader *reader, size_t count, size_t size);

/* Each takes a path of keys joined by dots, and fails on a value of another type. */
const cJSON *reader_object(struct reader *reader, const cJSON *parent, const char *path);
const cJSON *reader_list(struct reader *reader, const cJSON *parent, const char *path, size_t max);
/* A copy, or NULL if absent or empty. */
const char *reader_name(struct reader *reader, const cJSON *parent, const char *path);
struct score reader_score(struct reader *reader, const cJSON *parent, const char *path);
int64_t reader_whole(struct reader *reader, const cJSON *parent, const char *path);
enum condition reader_condition(struct reader *reader, const cJSON *parent, const char *path);

/* A copy of `value` itself, which `field` describes in an error. */
const char *reader_name_of(struct reader *reader, const cJSON *value, const char *field);
/* The `name` and `namespace` of `parent`. Fails if it has no name. */
struct reference reader_reference(struct reader *reader, const cJSON *parent, const char *field,
                                  const char *default_namespace);

#endif
