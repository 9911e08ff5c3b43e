# Debian 12 has no libllhttp, only its sources.
pkg_check_modules(llhttp QUIET IMPORTED_TARGET libllhttp>=9)
if(llhttp_FOUND)
  add_library(llhttp ALIAS PkgConfig::llhttp)
else()
  find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(llhttp STATIC "${LLHTTP_SOURCE_DIR}/api.c" "${LLHTTP_SOURCE_DIR}/http.c"
                            "${LLHTTP_SOURCE_DIR}/llhttp.c")
  target_include_directories(llhttp SYSTEM PUBLIC "${LLHTTP_INCLUDE_DIR}")
  target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
endif()

# Distributions backport these guards, so nghttp2's version does not say whether it has them.
include(CheckLibraryExists)
foreach(guard stream_reset_rate_limit max_continuations)
  check_library_exists("${nghttp2_LINK_LIBRARIES}" nghttp2_option_set_${guard} "" nghttp2_${guard})
  if(NOT nghttp2_${guard})
    message(FATAL_ERROR "This nghttp2 lacks nghttp2_option_set_${guard}, a guard against floods. "
                        "Install its security updates, or version 1.61 or later.")
  endif()
endforeach()

scoring_module(
  http
  SOURCES answer.c
          connection.c
          exchange.c
          grpc_wire.c
          http1.c
          http1_parse.c
          http1_send.c
          http2.c
          http2_memory.c
          http2_receive.c
          http2_send.c
          request.c
          service.c
  DEPENDS base llhttp PkgConfig::nghttp2)
