scoring_module(
  api
  SOURCES api.c
          batch.c
          call.c
          descriptors.c
          dispatch.c
          encode.c
          deferred_task.c
          evaluate.c
          health.c
          invalidate.c
          keyring.c
          list.c
          merge.c
          reflection.c
          routes.c
          stats.c
          unary.c
          watch.c
  DEPENDS broker http)
scoring_embed(api "${SCORING_DESCRIPTOR_SET}" descriptors.inc proto)
