#include "model/lists.h"

#include "base/mem.h"
#include "base/text.h"

struct clusters clusters_of(const char **names, size_t count)
{
    if (count < 2) {
        return (struct clusters){names, count};
    }
    mem_sort(names, count, sizeof *names, text_compare_pointers);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (strcmp(names[i], names[kept - 1]) != 0) {
            names[kept++] = names[i];
        }
    }
    return (struct clusters){names, kept};
}

bool clusters_have(struct clusters clusters, const char *name)
{
    return clusters.count > 0 && bsearch(&name, clusters.items, clusters.count,
                                         sizeof *clusters.items, text_compare_pointers) != NULL;
}

int clusters_compare(struct clusters a, struct clusters b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        int order = a.items[i] == b.items[i] ? 0 : strcmp(a.items[i], b.items[i]);
        if (order != 0) {
            return order;
        }
    }
    return (a.count > b.count) - (a.count < b.count);
}

bool placement_equal(const struct placement *a, const struct placement *b)
{
    return text_equal(a->cluster, b->cluster) && text_equal(a->name, b->name) &&
           text_equal(a->namespace, b->namespace);
}

bool placements_equal(struct placements a, struct placements b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && a.items != b.items && i < a.count; i++) {
        equal = placement_equal(&a.items[i], &b.items[i]);
    }
    return equal;
}

bool references_cover(struct references all, struct references some)
{
    for (size_t i = 0; i < some.count; i++) {
        bool found = false;
        for (size_t j = 0; !found && j < all.count; j++) {
            found = text_equal(some.items[i].name, all.items[j].name) &&
                    text_equal(some.items[i].namespace, all.items[j].namespace);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}
