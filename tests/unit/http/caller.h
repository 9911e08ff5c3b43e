/* An HTTP/2 caller for a rig. It writes its own frames, so that it can also write wrong ones. */
#ifndef CALLER_H
#define CALLER_H

#include <nghttp2/nghttp2.h>

#include "rig.h"

struct caller {
    struct rig rig;
    nghttp2_hd_deflater *deflater;
    nghttp2_hd_inflater *inflater;
    struct buf unsent;
    struct buf heard;
};

/* Header lists are names and values in turn, up to a NULL. */
#define HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define POST(path) ":method", "POST", ":scheme", "http", ":authority", "x", ":path", path
#define GRPC(path) POST(path), "content-type", "application/grpc", "te", "trailers"

/* Opens the rig, and queues the preface with this window for each stream. */
void caller_open(struct caller *caller, uint32_t window);
void caller_close(struct caller *caller);
#define OPEN_CALLER(name, window)                                                                  \
    CLEANUP(caller_close) struct caller name;                                                      \
    caller_open(&(name), window)

/* These queue frames in `unsent`. */
void caller_frame(struct caller *caller, uint8_t type, uint8_t flags, uint32_t stream,
                  struct slice payload);
void caller_number(struct caller *caller, uint8_t type, uint32_t stream, uint32_t number);
void caller_head(struct caller *caller, uint32_t stream, const char *const *headers, bool is_last);
void caller_data(struct caller *caller, uint32_t stream, struct slice data, bool is_last);
void caller_message(struct caller *caller, uint32_t stream, const char *text, bool is_last);
void caller_call(struct caller *caller, uint32_t stream, const char *path, const char *text);

/*
 * Sends what is queued, and describes the frames that came since the last time, a line for each.
 * SETTINGS, WINDOW_UPDATE and the date are left out, and a NUL in data is shown as "_".
 */
const char *caller_hear(struct caller *caller);

#endif
