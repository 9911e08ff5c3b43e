/* Prints a simulation's results as a table, JSON or an HTML page. */
#ifndef SIMULATOR_RESULTS_H
#define SIMULATOR_RESULTS_H

#include "base/buf.h"
#include "simulator/study.h"

void results_table(struct buf *out, const struct study *study);
void results_json(struct buf *out, const struct study *study);
/* One HTML file that loads nothing and runs no script. */
void results_page(struct buf *out, const struct study *study);

/* What the table and the page share. The texts live in `arena`. */
#define RESULTS_COLUMNS 10

struct results_row {
    const char *cells[RESULTS_COLUMNS];
    size_t count;
};

struct results_row results_titles(const struct study *study);
struct results_row results_row(const struct study *study, const struct finding *finding,
                               struct arena *arena);
const char *results_scope(const struct study *study, struct arena *arena);
const char *results_key(const struct study *study, struct arena *arena);

#endif
