/*
 * A server on loopback that plays a script, for the faults that a real API server will not make on
 * demand. It runs on the test's own loop. A request past the end of the script is held open.
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "base/buf.h"
#include "kube/client.h"

enum ending {
    ENDS_WELL,
    ENDS_CUT,   /* the connection closes in the middle of the body */
    ENDS_NEVER, /* it stays open and silent */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that scripts read best. */
struct scene {
    const char *expected; /* a part of the request; NULL ends the script */
    int status;
    const char *body;
    enum ending ending;
    const char *header; /* with its CRLF; or NULL */
};

struct script {
    uv_loop_t loop;
    struct kube_client *client;
    struct buf requests; /* all that came */
    size_t played;

    const struct scene *scenes;
    uv_tcp_t listener;
    struct peer *peers;
    char kubeconfig[32];
};

/* `user` is the inside of the kubeconfig's user, as YAML flow. */
void script_start(struct script *script, const struct scene *scenes, const char *user);
/* Runs the loop for one turn. A script that lasts a minute ends the test program. */
void script_turn(struct script *script);
void script_stop(struct script *script);

#endif
