scoring_module(
  fleet
  SOURCES fleet.c
          history.c
          listing.c
          metrics.c
          place.c
          place_request.c
          placement.c
          ranker.c
          reservations.c
          routes.c
          table.c
          watchers.c
  DEPENDS api figures projection)
