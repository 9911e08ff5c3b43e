/* What the HTTP/1.1 files share. */
#ifndef HTTP_HTTP1_H
#define HTTP_HTTP1_H

#include <llhttp.h>

#include "http/internal.h"

/* Room for the longest header name, or value, that the parser has to recognise. */
struct short_text {
    char data[24];
    size_t len; /* past the room, for a text that did not fit */
};

/* What is known of the request being parsed. */
struct http1_message {
    bool has_head, is_whole, keeps_alive;
    size_t framing_len; /* bytes since it began, or since the last of its body */
    struct short_text name, coding, expectation;
    struct buf *value;              /* where the current header's value goes, */
    struct short_text *short_value; /* or here, or nowhere */
    unsigned hosts, codings;
};

enum http1_event {
    HTTP1_NEEDS_MORE,
    HTTP1_HEAD,
    HTTP1_DATA,
    HTTP1_END,
    HTTP1_FAILED
};

struct http1_step {
    enum http1_event event;
    struct slice data;    /* for HTTP1_DATA */
    enum refusal refusal; /* for HTTP1_FAILED */
};

struct http1 {
    llhttp_t parser;
    struct http1_message message;
    struct http1_step step; /* what the parser paused for */
    char last_byte;         /* of the framing */
    struct slice input;     /* what is left of the bytes being parsed */
    struct buf backlog;     /* pipelined requests that wait their turn */
    bool is_last;           /* no request may follow the current one */
    bool has_said_close;
};

/* http1_parse.c */
void http1_parser_init(struct http_connection *connection);
/* Takes bytes from `input` up to the next event. The head goes into the connection's exchange. */
struct http1_step http1_parse(struct http_connection *connection);

/* http1_send.c */
void http1_send_continue(struct http_exchange *exchange);
void http1_respond(struct http_exchange *exchange, const struct http_response *response,
                   struct http_shared *rest);

#endif
