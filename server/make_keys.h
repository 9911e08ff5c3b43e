/*
 * --make-keys: the chart's keys. They are made here, in the cluster, so that no render of the chart
 * and no release's history holds one.
 */
#ifndef SERVER_MAKE_KEYS_H
#define SERVER_MAKE_KEYS_H

#include "kube/options.h"

/* Creates the Secret `name` in our own namespace. One that exists is left as it is. */
MUST_CHECK bool make_keys(const char *name, const struct kube_options *kube, struct error *error);

#endif
