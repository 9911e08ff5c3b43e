#include "base/table.h"

#include "base/escape.h"
#include "base/mem.h"

#define COLUMN_GAP 2

struct table_cell {
    const char *text;
    const char *style;
    size_t width;
};

void table_add(struct table *table, const char *format, ...)
{
    AUTO_BUF struct buf raw = {0};
    AUTO_BUF struct buf escaped = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&raw, format, args);
    va_end(args);
    escape_terminal(&escaped, buf_slice(&raw));

    struct table_cell *cell = ARRAY_PUSH(&table->cells);
    cell->text = arena_copy(&table->arena, buf_slice(&escaped));
    for (size_t i = 0; i < escaped.len; i++) {
        bool continues_character = (escaped.data[i] & 0xc0) == 0x80;
        cell->width += continues_character ? 0 : 1;
    }
}

void table_style(struct table *table, const char *style)
{
    table->cells.items[table->cells.count - 1].style = style;
}

static void write_row(const struct table *table, const struct table_cell *cells, size_t count,
                      const size_t *widths, struct buf *out)
{
    buf_add_text(out, table->indent);
    /* Padding is written only before more text, so that no line ends with spaces. */
    size_t owed = 0;
    for (size_t column = 0; column < count; column++) {
        const struct table_cell *cell = &cells[column];
        size_t padding = widths[column] - cell->width;
        bool right = table->align[column] == 'r';
        owed += right ? padding : 0;
        if (cell->width > 0) {
            buf_printf(out, "%*s", (int)owed, "");
            owed = 0;
            if (cell->style != NULL) {
                buf_printf(out, "\033[%sm%s\033[0m", cell->style, cell->text);
            } else {
                buf_add_text(out, cell->text);
            }
        }
        owed += (right ? 0 : padding) + COLUMN_GAP;
    }
    buf_add_char(out, '\n');
}

void table_finish(struct table *table, struct buf *out)
{
    size_t columns = strlen(table->align);
    size_t count = table->cells.count;
    size_t *widths = arena_array(&table->arena, columns, sizeof *widths);
    for (size_t i = 0; i < count; i++) {
        widths[i % columns] = MAX(widths[i % columns], table->cells.items[i].width);
    }
    for (size_t first = 0; first < count; first += columns) {
        write_row(table, &table->cells.items[first], MIN(columns, count - first), widths, out);
    }
    free(table->cells.items);
    arena_free(&table->arena);
    *table = (struct table){.align = table->align, .indent = table->indent};
}
