/* One call's libcurl easy handle: how it is set up, and what it received. Private to fetch.c. */
#ifndef IO_TRANSFER_H
#define IO_TRANSFER_H

#include <curl/curl.h>

#include "base/buf.h"
#include "io/fetch.h"

/* It must not move once opened. */
struct transfer {
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    CURLcode setup; /* the first option that libcurl refused */
    char failure[CURL_ERROR_SIZE];
    struct buf body;
    nanos deadline;
    size_t max_body;
    bool too_large;
    void (*on_data)(void *context, struct slice data);
    void *context;
    bool cancelled; /* set to drop whatever else arrives */
};

void transfer_open(struct transfer *transfer, const struct fetch_request *request);
/* Just before it is handed to libcurl. Anything but CURLE_OK is how the call ends. */
CURLcode transfer_begin(struct transfer *transfer);
/* The response points into the transfer. */
struct fetch_response transfer_response(struct transfer *transfer, CURLcode result);
void transfer_close(struct transfer *transfer);

#endif
