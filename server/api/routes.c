#include "api/routes.h"

#define SCORING "/scoring.v1.ScoringService/"

/* Requests are matched in this order, so the busiest come first. */
const struct route api_routes[] = {
    {.name = "Evaluate",
     .path = SCORING "Evaluate",
     .offers_clusters = true,
     .serve = serve_evaluate},
    {.name = "evaluate_clusters",
     .method = "POST",
     .path = "/api/v1/evaluate/clusters",
     .offers_clusters = true,
     .serve = serve_evaluate},
    {.name = "evaluate_controllers",
     .method = "POST",
     .path = "/api/v1/evaluate/controllers",
     .serve = serve_controllers},
    {.name = "rankings",
     .method = "GET",
     .path = "/api/v1/rankings",
     .offers_clusters = true,
     .serve = serve_list_json},
    {.name = "BatchEvaluate",
     .path = SCORING "BatchEvaluate",
     .offers_clusters = true,
     .serve = serve_batch},
    {.name = "ListRankings",
     .path = SCORING "ListRankings",
     .offers_clusters = true,
     .serve = serve_list_rpc},
    {.name = "WatchRankings",
     .path = SCORING "WatchRankings",
     .is_endless = true,
     .offers_clusters = true,
     .serve = serve_watch},
    {.name = "HealthCheck",
     .path = "/grpc.health.v1.Health/Check",
     .access = ROUTE_OPEN,
     .serve = serve_health_check},
    {.name = "HealthWatch",
     .path = "/grpc.health.v1.Health/Watch",
     .access = ROUTE_OPEN,
     .is_endless = true,
     .serve = serve_health_watch},
    {.name = "Reflection",
     .path = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
     .access = ROUTE_OPEN,
     .takes_stream = true,
     .is_endless = true,
     .serve = serve_reflection},
    {.name = "ReflectionV1Alpha",
     .path = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
     .access = ROUTE_OPEN,
     .takes_stream = true,
     .is_endless = true,
     .serve = serve_reflection},
    {0},
};

struct slice route_service(const struct route *route)
{
    struct slice path = slice_of(route->method == NULL ? route->path + 1 : NULL);
    return slice_split(&path, '/');
}
