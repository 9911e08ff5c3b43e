scoring_module(
  cache
  SOURCES answer.c cache.c drains.c failure.c rate_limiter.c request_cache.c store.c trace.c watch.c
  DEPENDS ranking)
