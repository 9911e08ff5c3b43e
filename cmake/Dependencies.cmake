# Finds the libraries that we link, as PkgConfig::<name> targets, and the programs that generate
# code. Everything that is missing is reported together.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

set(missing "")

macro(need found description)
  if(NOT ${found})
    list(APPEND missing "${description}")
  endif()
endmacro()

macro(need_library name module version)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module}>=${version})
  need(${name}_FOUND "${module} ${version} or later, with its headers")
endmacro()

need_library(cjson libcjson 1.7.15)
need_library(crypto libcrypto 3.0)
need_library(curl libcurl 7.87)
need_library(nghttp2 libnghttp2 1.52)
need_library(protobuf_c libprotobuf-c 1.4)
need_library(ssl openssl 3.0)
need_library(uv libuv 1.44)
need_library(yaml yaml-0.1 0.2)
need_library(zlib zlib 1.2)
find_path(UTHASH_INCLUDE_DIR uthash.h)
need(UTHASH_INCLUDE_DIR "uthash 2.1 or later (uthash.h)")

find_program(PROTOC protoc)
need(PROTOC "protoc 3.12 or later, the protobuf compiler")
find_program(PROTOC_GEN_C protoc-gen-c)
need(PROTOC_GEN_C "protoc-gen-c 1.4 or later, protobuf-c's compiler")
find_path(PROTOBUF_PROTO_DIR google/protobuf/timestamp.proto)
need(PROTOBUF_PROTO_DIR "protobuf's own .proto files (google/protobuf/timestamp.proto)")

if(NOT SCORING_CLIENT_ONLY)
  need_library(pcre2 libpcre2-8 10.32)

  # Debian 12 has no libllhttp, only its sources.
  pkg_check_modules(llhttp QUIET IMPORTED_TARGET libllhttp>=9)
  find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp)
  find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp)
  if(llhttp_FOUND)
    add_library(llhttp ALIAS PkgConfig::llhttp)
  elseif(LLHTTP_SOURCE_DIR AND LLHTTP_INCLUDE_DIR)
    add_library(llhttp STATIC "${LLHTTP_SOURCE_DIR}/api.c" "${LLHTTP_SOURCE_DIR}/http.c"
                              "${LLHTTP_SOURCE_DIR}/llhttp.c")
    target_include_directories(llhttp SYSTEM PUBLIC "${LLHTTP_INCLUDE_DIR}")
    target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
  else()
    list(APPEND missing "libllhttp 9 or later, or the sources of llhttp 8.1 in LLHTTP_SOURCE_DIR")
  endif()

  # Distributions backport these guards, so nghttp2's version does not say whether it has them.
  include(CheckLibraryExists)
  foreach(guard stream_reset_rate_limit max_continuations)
    if(nghttp2_FOUND)
      check_library_exists("${nghttp2_LINK_LIBRARIES}" nghttp2_option_set_${guard} "" has_${guard})
      need(has_${guard} "libnghttp2 1.61 or later, or its backport of nghttp2_option_set_${guard}")
    endif()
  endforeach()
endif()

if(missing)
  list(JOIN missing "\n  " missing)
  message(FATAL_ERROR "The build needs these, and did not find them:\n  ${missing}\n"
                      "On Debian, scripts/install-deps build installs them.")
endif()
