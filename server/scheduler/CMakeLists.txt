scoring_module(scheduler SOURCES breaker.c builtin.c call_queue.c endpoint.c remote.c reply.c scheduler.c DEPENDS cache figures io)
