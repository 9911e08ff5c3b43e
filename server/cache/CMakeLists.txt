scoring_module(
  cache
  SOURCES allowance.c answer.c cache.c drain.c failure.c memo.c store.c trace.c watch.c
  DEPENDS ranking)
