/* The size of a piece of work, such as a claim: an amount of each resource that it needs. */
#ifndef LOAD_WORK_SIZE_H
#define LOAD_WORK_SIZE_H

#include "base/arena.h"
#include "base/error.h"

#define WORK_AMOUNT_MAX 1e18

/* Cores for "cpu", bytes for "memory", and otherwise a count. */
struct work_amount {
    const char *resource;
    double amount;
};

/* Each resource appears once, in any order. */
struct work_size {
    const struct work_amount *items;
    size_t count;
};

/* Such as the keys of taints. */
struct name_list {
    const char *const *items;
    size_t count;
};

bool name_list_has(struct name_list names, const char *name);
struct name_list name_list_copy(struct name_list names, struct arena *arena);

static inline bool work_is_separator(char c)
{
    return c == '_' || c == '.' || c == '/' || c == '-';
}

/* Kubernetes writes "nvidia.com/gpu" where Prometheus writes "nvidia_com_gpu". */
static inline bool work_same_resource(const char *a, const char *b)
{
    for (; *a == *b || (work_is_separator(*a) && work_is_separator(*b)); a++, b++) {
        if (a == b || *a == '\0') {
            return true;
        }
    }
    return false;
}

/* 0 for a resource that the work does not name. */
double work_size_amount(struct work_size size, const char *resource);

/* Reads "cpu=6,memory=24Gi", in which some amount must be above 0. The result lives in `arena`. */
MUST_CHECK bool work_size_parse(const char *text, struct arena *arena, struct work_size *size,
                                struct error *error);

#endif
