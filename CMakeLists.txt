cmake_minimum_required(VERSION 3.25)
project(
  scoring-proxy
  VERSION 0.3.0
  DESCRIPTION "Capacity-aware scores for Poolboy's ResourceHandles"
  LANGUAGES C)

option(SCORING_CLIENT_ONLY "Build only libscoring and scorectl" OFF)
option(SCORING_TESTS "Build the unit tests" OFF)
option(SCORING_FUZZ "Build the fuzz targets with libFuzzer; needs clang and SCORING_TESTS" OFF)
option(SCORING_WERROR "Treat warnings as errors" OFF)
set(SCORING_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

if(SCORING_CLIENT_ONLY AND SCORING_TESTS)
  message(FATAL_ERROR "The tests need every program: turn off SCORING_CLIENT_ONLY or SCORING_TESTS.")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Compiler)
include(Dependencies)
include(Modules)
include(Version)

if(SCORING_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

add_subdirectory(proto)

add_subdirectory(lib/base)
add_subdirectory(lib/io)
add_subdirectory(lib/kube)
add_subdirectory(lib/http)
add_subdirectory(lib/ranking)
add_subdirectory(client)
if(NOT SCORING_CLIENT_ONLY)
  add_subdirectory(lib/serve)
  add_subdirectory(lib/capacity)
  add_subdirectory(lib/load)
  add_subdirectory(server)
  add_subdirectory(controller)
endif()

include(Install)

if(SCORING_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/driver)
  add_subdirectory(examples)
endif()
