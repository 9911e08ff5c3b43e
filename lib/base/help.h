/* Writes a program's table of options as --help text, a manual page or Markdown. */
#ifndef BASE_HELP_H
#define BASE_HELP_H

#include "base/buf.h"
#include "base/options.h"

void help_text(struct buf *out, const struct program *program);
void help_man(struct buf *out, const struct program *program, const char *version);
void help_markdown(struct buf *out, const struct program *program);

#endif
