# The servers that the benchmarks compare the proxy with. They are a project of their own, so that
# the product needs no C++.
cmake_minimum_required(VERSION 3.25)
project(scoring-peers LANGUAGES C CXX)

set(root "${PROJECT_SOURCE_DIR}/../..")
include("${root}/cmake/Compiler.cmake")
find_package(PkgConfig REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(grpcpp REQUIRED IMPORTED_TARGET grpc++)

add_executable(limit_server limit_server.c limit_http2.c)
target_link_libraries(limit_server PRIVATE PkgConfig::nghttp2 strict_warnings)

add_executable(grpcpp_server grpcpp_server.cc)
target_compile_definitions(grpcpp_server PRIVATE NDEBUG)
target_compile_options(grpcpp_server PRIVATE -Wall -Wextra $<$<BOOL:${SCORING_WERROR}>:-Werror>)
target_link_libraries(grpcpp_server PRIVATE PkgConfig::grpcpp)
