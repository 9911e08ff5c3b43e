# C code for our API and for gRPC's health and reflection services, and the descriptor set of them
# all (protobuf-c keeps none), which reflection serves.
find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)
find_path(PROTOBUF_PROTO_DIR google/protobuf/timestamp.proto REQUIRED)
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share /usr/local/share
          PATH_SUFFIXES grpc-proto REQUIRED)

set(ours scoring/v1/scoring.proto scoring/v1/disruption.proto scoring/v1/fleet.proto)
set(compiled ${ours} google/protobuf/timestamp.proto grpc/health/v1/health.proto
             grpc/reflection/v1/reflection.proto)
set(out "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(protoc "${PROTOC}" -I "${CMAKE_CURRENT_SOURCE_DIR}" -I "${GRPC_PROTO_DIR}" -I
           "${PROTOBUF_PROTO_DIR}")
set(descriptors "${out}/descriptors.pb")
list(TRANSFORM compiled REPLACE "(.*)\\.proto$" "${out}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "\\.c$" ".h" OUTPUT_VARIABLE headers)
file(MAKE_DIRECTORY "${out}")

# v1alpha reflection has the same messages as v1 on the wire, so it needs descriptors but no code.
add_custom_command(
  OUTPUT ${sources} ${headers} "${descriptors}"
  COMMAND ${protoc} "--plugin=${PROTOC_GEN_C}" "--c_out=${out}" ${compiled}
  COMMAND ${protoc} --include_imports "--descriptor_set_out=${descriptors}" ${compiled}
          grpc/reflection/v1alpha/reflection.proto
  DEPENDS ${ours}
  VERBATIM)

add_library(proto STATIC ${sources} "${descriptors}")
target_include_directories(proto SYSTEM PUBLIC "${out}")
target_link_libraries(proto PUBLIC PkgConfig::protobuf_c)
set(SCORING_DESCRIPTOR_SET "${descriptors}" PARENT_SCOPE)
