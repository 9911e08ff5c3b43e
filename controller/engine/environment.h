/* What every part of the engine works with. Everything here belongs to the loop's thread. */
#ifndef ENGINE_ENVIRONMENT_H
#define ENGINE_ENVIRONMENT_H

#include "engine/stats.h"
#include "kube/client.h"
#include "policy/settings.h"
#include "proxy_link/proxy_link.h"

/* A back-off starts here, and doubles up to --retry-interval. */
#define FIRST_RETRY (250 * MILLISECOND)

struct engine_settings {
    const char *namespace;      /* NULL for all */
    const char *cluster_domain; /* or NULL */
    double write_rate;
    nanos resync_interval, retry_interval, score_timeout, poll_interval;
    bool dry_run;
};

/* It must outlive the parts. */
struct environment {
    struct engine_settings settings;
    struct policy_settings policy;
    uv_loop_t loop;
    struct kube_client *client; /* NULL with --from */
    struct proxy_link *link;    /* NULL for undo */
    struct stats stats;
    /* Asked just before each patch is sent. While it says no, the writes wait. May be NULL. */
    bool (*may_write)(void *owner);
    void *owner;
};

static inline uint32_t score_timeout_ms(const struct environment *env)
{
    return (uint32_t)(env->settings.score_timeout / MILLISECOND);
}

#endif
