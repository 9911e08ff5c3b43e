scoring_module(io SOURCES fetch.c loop.c timer.c transfer.c watched_file.c DEPENDS base PkgConfig::curl
               PkgConfig::uv)
