/* Base64 in the standard alphabet, with padding. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include <stdbool.h>

#include "base/buf.h"

void base64_encode(struct buf *out, struct slice bytes);
/* Skips white space. False if the rest is not base64. */
MUST_CHECK bool base64_decode(struct buf *out, struct slice text);

#endif
