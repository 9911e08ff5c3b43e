#include "fleet/routes.h"

#include "fleet/place.h"
#include "scoring/v1/fleet.pb-c.h"

#define FLEET "/scoring.v1.FleetService/"

#define UNARY(type, handler)                                                                       \
    .serve = serve_unary, .request_type = &scoring__v1__##type##__descriptor, .handle = (handler)

const struct route fleet_routes[] = {
    {.name = "Place", .path = FLEET "Place", UNARY(place_request, handle_place)},
    {.name = "place",
     .method = "POST",
     .path = "/api/v1/placements",
     UNARY(place_request, handle_place)},
    {.name = "Release", .path = FLEET "Release", UNARY(release_request, handle_release)},
    {.name = "release",
     .method = "DELETE",
     .path = "/api/v1/placements/{id}",
     UNARY(release_request, handle_release)},
    {0},
};

const struct route fleet_watch_routes[] = {
    {.name = "ListClusters",
     .path = FLEET "ListClusters",
     UNARY(list_clusters_request, handle_list_clusters)},
    {.name = "clusters",
     .method = "GET",
     .path = "/api/v1/clusters",
     UNARY(list_clusters_request, handle_list_clusters)},
    {.name = "WatchClusters",
     .path = FLEET "WatchClusters",
     .is_endless = true,
     .serve = serve_watch_clusters},
    {0},
};
