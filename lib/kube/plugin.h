/* Runs a kubeconfig's exec plugin without blocking the loop. Inside lib/kube. */
#ifndef KUBE_PLUGIN_H
#define KUBE_PLUGIN_H

#include <uv.h>

#include "kube/access.h"

struct kube_plugin_run;

/*
 * `done` is called once, never from inside this call, when the run is already gone. It gets what
 * the plugin printed, or a failure. The plugin's stderr is dropped: it may hold secrets.
 */
NEVER_NULL struct kube_plugin_run *
kube_plugin_start(uv_loop_t *loop, const struct kube_access *access, nanos timeout,
                  void (*done)(void *context, struct slice output, const char *failure),
                  void *context);
/* Kills the plugin, with no further callback. NULL is fine. */
void kube_plugin_cancel(struct kube_plugin_run *run);

#endif
