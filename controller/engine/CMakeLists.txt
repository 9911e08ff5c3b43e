scoring_module(
  engine
  SOURCES answer_guard.c
          bind_log.c
          call_slots.c
          engine.c
          fleet_watcher.c
          limiter.c
          proxy_types.c
          queue.c
          rankings.c
          reconciler.c
          stats.c
          store.c
          subjects.c
          unknown_watch.c
          write_queue.c
          write_tracker.c
          writer.c
  DEPENDS io kube policy proxy_link)
