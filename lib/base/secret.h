/* Reads, compares and wipes keys, tokens and passwords. No error from here quotes one. */
#ifndef BASE_SECRET_H
#define BASE_SECRET_H

#include "base/error.h"
#include "base/slice.h"

#define SECRET_MAX (16 * KIB)

/*
 * A copy of `text` without the white space around it, for secret_free. Fails unless that is one
 * word of visible ASCII, which is safe in a header. Blank lines and "#" comment lines are skipped.
 */
MUST_CHECK char *secret_parse(struct slice text, struct error *error);
/* secret_parse on a file. An error names the file. */
MUST_CHECK char *secret_read(const char *path, struct error *error);
/* Wipes and frees; NULL is fine. */
void secret_free(char *secret);
/* Takes a time that depends only on the length of `offered`. */
bool secret_equal(struct slice offered, struct slice secret);

#endif
