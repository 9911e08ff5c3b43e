scoring_module(io SOURCES fetch.c loop.c timer.c watched_file.c DEPENDS base PkgConfig::curl
               PkgConfig::uv)
