scoring_module(
  cache
  SOURCES rate_limiter.c answer.c cache.c drain.c failure.c request_cache.c store.c trace.c watch.c
  DEPENDS ranking)
