/* Reading the files that people give us. */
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
 * Turns text as an editor or a shell saved it (a BOM, UTF-16, CRLF or CR line ends) into UTF-8 with
 * LF, in place. Any other encoding is an error that starts with "line N: ".
 */
MUST_CHECK bool file_decode(struct buf *text, struct error *error);
/* Replaces the file's contents. */
MUST_CHECK bool file_write(const char *path, struct slice contents, struct error *error);

#endif
