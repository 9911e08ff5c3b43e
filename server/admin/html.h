/* Private: the pieces of HTML that several parts of the status page use. */
#ifndef ADMIN_HTML_H
#define ADMIN_HTML_H

#include "base/buf.h"
#include "base/clock.h"

#define HTML_TEXT_MAX 256 /* bytes of a name or a reason */

/* Writes someone else's text, escaped and cut to HTML_TEXT_MAX. NULL is the same as "". */
void html_text(struct buf *out, const char *text);
/* A duration in whole seconds, at the finest. */
struct clock_text html_age(nanos age);

#endif
