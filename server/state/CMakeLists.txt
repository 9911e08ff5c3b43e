scoring_module(
  state
  SOURCES configmap_store.c
          documents.c
          drain_records.c
          drain_routes.c
          drain_set.c
          file_store.c
          format.c
          known_clusters.c
          nearest.c
          ranking_records.c
          records.c
          reservation_records.c
          state.c
          sync.c
  DEPENDS api fleet kube)
