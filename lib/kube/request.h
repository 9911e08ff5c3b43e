/* Builds a call's URL path, and describes its failure. No I/O. Inside lib/kube. */
#ifndef KUBE_REQUEST_H
#define KUBE_REQUEST_H

#include "kube/client.h"

/* Appends the path and the query. Fails on a name that would reach another path. */
MUST_CHECK bool kube_request_path(struct buf *out, const struct kube_request *request,
                                  struct error *error);
/* Narrows a list's or a watch's query to the object called `name`, unless that is NULL. */
void kube_query_add_name(struct buf *query, const char *name);

/* Describes a failure. `body` is the server's Status, or anything else, or NULL. */
void kube_status_describe(struct error *out, int status, const cJSON *body);
/* The wait that a Status asks for; or 0. */
nanos kube_status_retry_after(const cJSON *body);

#endif
