/*
 * Bytes that many answers end in, on any thread, so that a caller who reads slowly costs no copy.
 * They are their maker's until it retires them. From then on, the answers that still need them
 * split their size between them, in the count of buffered bytes.
 */
#ifndef HTTP_SHARED_H
#define HTTP_SHARED_H

#include "base/buf.h"

struct http_shared;

/* Takes the contents of `bytes`, and leaves it empty. */
NEVER_NULL struct http_shared *http_shared_new(struct buf *bytes);
struct slice http_shared_bytes(const struct http_shared *shared); /* empty for NULL */
/* The maker's last use of them. NULL is fine. */
void http_shared_retire(struct http_shared *shared);

#endif
