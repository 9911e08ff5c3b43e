scoring_module(base DEPENDS PkgConfig::cjson PkgConfig::crypto PkgConfig::curl PkgConfig::ssl
                            PkgConfig::yaml PkgConfig::zlib Threads::Threads m)
target_include_directories(base SYSTEM PUBLIC "${UTHASH_INCLUDE_DIR}")
set_source_files_properties(program.c PROPERTIES COMPILE_DEFINITIONS
                                                 "SCORING_VERSION=\"${SCORING_FULL_VERSION}\"")
