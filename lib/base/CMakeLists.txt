scoring_module(
  base
  SOURCES address.c
          arena.c
          base64.c
          buf.c
          clock.c
          error.c
          escape.c
          field.c
          file.c
          gzip.c
          hash.c
          help.c
          json.c
          json_parse.c
          json_write.c
          log.c
          map.c
          mem.c
          metrics.c
          number.c
          options.c
          process_metrics.c
          program.c
          random.c
          secret.c
          slice.c
          stderr_queue.c
          table.c
          text.c
          units.c
          yaml.c
  DEPENDS PkgConfig::cjson PkgConfig::crypto PkgConfig::curl PkgConfig::yaml PkgConfig::zlib
          Threads::Threads m)
target_include_directories(base SYSTEM PUBLIC "${UTHASH_INCLUDE_DIR}")
set_source_files_properties(program.c PROPERTIES COMPILE_DEFINITIONS
                                                 "SCORING_VERSION=\"${SCORING_FULL_VERSION}\"")
