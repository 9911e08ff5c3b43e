/* The settings of Kubernetes access, as a group for a program's table of options. */
#ifndef KUBE_OPTIONS_H
#define KUBE_OPTIONS_H

#include "base/clock.h"
#include "base/options.h"

struct kube_options {
    const char *kubeconfig;          /* files joined by ":"; or NULL */
    const char *service_account_dir; /* required */
    nanos watch_timeout;             /* required */
};

extern const struct option kube_option_table[];

#endif
