/* Reads pods from kubectl's JSON or YAML output, for `scorectl victims`. */
#ifndef SCORECTL_PODS_H
#define SCORECTL_PODS_H

#include <scoring.h>

#include "base/arena.h"
#include "base/error.h"

/* A zeroed list is empty and ready. */
struct pods {
    struct scoring_pod *items;
    size_t count, capacity;
    struct arena arena; /* holds their texts and labels */
};

/* Adds, in order, the pods of a JSON or YAML file of Pods and lists of them. "-" is stdin. */
MUST_CHECK bool pods_read(struct pods *pods, const char *path, struct error *error);
void pods_free(struct pods *pods);

#endif
