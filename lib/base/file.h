/* Reads a whole text file as UTF-8, within a limit, and writes a whole file. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buf.h"
#include "base/error.h"

/*
 * Reads at most `limit` bytes into the empty `text`, and applies file_decode. "-" is stdin. An
 * error names the file. No copy is left in freed memory, so it is fit for secrets.
 */
MUST_CHECK bool file_read_text(const char *path, size_t limit, struct buf *text,
                               struct error *error);
/*
 * Makes `text` UTF-8 with no byte order mark, in place. UTF-16 is converted if it has a mark. Line
 * ends stay as they are. Any other encoding is an error that starts with "line N: ".
 */
MUST_CHECK bool file_decode(struct buf *text, struct error *error);
/* Replaces the file's contents. */
MUST_CHECK bool file_write(const char *path, struct slice contents, struct error *error);

#endif
