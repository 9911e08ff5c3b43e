/*
 * Reads a pool, a handle or a subject from its Kubernetes object.
 *
 * Each returns one allocation, which the caller releases with free(), or NULL when the object is
 * malformed. An error names the field and never quotes a value.
 */
#ifndef MODEL_OBJECTS_H
#define MODEL_OBJECTS_H

#include "model/model.h"

MUST_CHECK struct handle *handle_read(const cJSON *object, struct error *error);
MUST_CHECK struct pool *pool_read(const cJSON *object, struct error *error);
MUST_CHECK struct subject *subject_read(const cJSON *object, struct error *error);
struct object_key object_key_of(const cJSON *object);

#endif
