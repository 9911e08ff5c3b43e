#include "model/model.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/mem.h"
#include "base/text.h"
#include "model/lists.h"

uint64_t provider_id(const char *namespace, const char *name)
{
    struct object_key key = object_key(namespace, name);
    return hash_bytes(key.text, strlen(key.text));
}

struct subject *subject_absent(enum subject_state state)
{
    struct subject *subject = mem_alloc(sizeof *subject);
    subject->state = state;
    return subject;
}

int handle_compare_ages(const struct handle *a, const struct handle *b)
{
    int order = COMPARE(a->created, b->created);
    order = order != 0 ? order : text_compare(a->name, b->name);
    return order != 0 ? order : text_compare(a->namespace, b->namespace);
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    return count > 0 && bsearch(&name, names, count, sizeof *names, text_compare_pointers) != NULL;
}

bool pool_lists(const struct pool *pool, const struct handle *handle)
{
    return text_equal(pool->namespace, handle->namespace) &&
           is_among(handle->name, pool->listed, pool->listed_count);
}

bool handle_is_unhealthy(const struct handle *handle, const struct pool *pool)
{
    return handle->healthy == CONDITION_FALSE ||
           (pool != NULL && is_among(handle->name, pool->unhealthy, pool->unhealthy_count));
}

bool handle_is_ignored(const struct handle *handle, const struct pool *pool)
{
    return handle->ignored || (pool != NULL && pool->ignored);
}

struct object_key object_key(const char *namespace, const char *name)
{
    struct object_key key;
    snprintf(key.text, sizeof key.text, "%s/%s", namespace != NULL ? namespace : "",
             name != NULL ? name : "");
    return key;
}
