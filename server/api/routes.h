/* The routes that every proxy serves, and the function behind each. */
#ifndef API_ROUTES_H
#define API_ROUTES_H

#include "api/route.h"

extern const struct route api_routes[];

void serve_evaluate(struct call *call, struct slice body); /* as JSON and as an RPC */
void serve_controllers(struct call *call, struct slice body);
void serve_batch(struct call *call, struct slice body);
void serve_list_json(struct call *call, struct slice body);
void serve_list_rpc(struct call *call, struct slice body);
void serve_watch(struct call *call, struct slice body);
void serve_health_check(struct call *call, struct slice body);
void serve_health_watch(struct call *call, struct slice body);
void serve_reflection(struct call *call, struct slice body);

/* An RPC's "package.Service"; empty for an HTTP route. */
struct slice route_service(const struct route *route);

#endif
