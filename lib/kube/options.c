#include "kube/options.h"

const struct option kube_option_table[] = {
    {
        .flag = "kubeconfig",
        .variable = "KUBECONFIG",
        .kind = OPTION_TEXT,
        .offset = offsetof(struct kube_options, kubeconfig),
        .value_name = "FILE",
        .help = "How to reach Kubernetes; several files may be joined by \":\". Without it, the "
                "pod's service account is used, or else ~/.kube/config.",
    },
    {
        .flag = "service-account-dir",
        .kind = OPTION_TEXT,
        .offset = offsetof(struct kube_options, service_account_dir),
        .fallback = "/var/run/secrets/kubernetes.io/serviceaccount",
        .value_name = "DIR",
        .help = "Where the pod's token, ca.crt and namespace files are mounted.",
    },
    {
        .flag = "watch-timeout",
        .kind = OPTION_DURATION,
        .offset = offsetof(struct kube_options, watch_timeout),
        .fallback = "1m",
        .min = (double)SECOND,
        .max = (double)HOUR,
        .help = "How long each Kubernetes watch lasts before it is renewed. One that the server "
                "does not end on time counts as broken.",
    },
    {0},
};
