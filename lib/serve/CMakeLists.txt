scoring_module(
  serve
  SOURCES cpus.c
          link.c
          listener.c
          mailbox.c
          probes.c
          server.c
          station.c
          tls.c
          tls_session.c
          workers.c
  DEPENDS http io PkgConfig::ssl)
