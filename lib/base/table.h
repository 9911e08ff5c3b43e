/* Aligned columns for a terminal. Cells are escaped, so other people's text is safe in them. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/arena.h"
#include "base/buf.h"

/* Start with `{.align = "llr"}`: one letter for each column, left or right. */
struct table {
    const char *align;
    const char *indent; /* before every row; or NULL */
    struct arena arena;
    struct {
        struct table_cell *items;
        size_t count, capacity;
    } cells;
};

/* Adds the next cell. A row ends when it has one for each column. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* Gives the cell just added an SGR style, such as "1" or "32". NULL leaves it plain. */
void table_style(struct table *table, const char *style);
/* Writes the rows, and frees them. */
void table_finish(struct table *table, struct buf *out);

#endif
