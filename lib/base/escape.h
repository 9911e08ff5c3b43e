/*
 * Escapes untrusted text for JSON, HTML, terminals, metric labels and URLs. Bad UTF-8 becomes
 * U+FFFD.
 */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include <stdbool.h>

#include "base/buf.h"

void escape_json(struct buf *out, struct slice text);     /* a JSON string, with its quotes */
void escape_html(struct buf *out, struct slice text);     /* for content and quoted attributes */
void escape_terminal(struct buf *out, struct slice text); /* control characters as \u001b */
void escape_label(struct buf *out, struct slice text);    /* inside a Prometheus label's quotes */
void escape_url(struct buf *out, struct slice text);      /* one path segment or query value */

/* Decodes %XX, and "+" as a space if `plus_is_space`. False on a malformed escape. */
MUST_CHECK bool unescape_url(struct buf *out, struct slice text, bool plus_is_space);

#endif
