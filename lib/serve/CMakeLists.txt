scoring_module(
  serve
  SOURCES cpus.c
          server_connection.c
          listener.c
          message_queue.c
          probes.c
          server.c
          server_worker.c
          tls.c
          tls_session.c
          workers.c
  DEPENDS http io PkgConfig::ssl)
