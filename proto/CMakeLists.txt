# C code for our API and for gRPC's health and reflection services, and the descriptor set of them
# all (protobuf-c keeps none), which reflection serves.
set(ours scoring/v1/scoring.proto scoring/v1/disruption.proto scoring/v1/fleet.proto)
list(APPEND ours grpc/health/v1/health.proto grpc/reflection/v1/reflection.proto)
set(compiled ${ours} google/protobuf/timestamp.proto)
set(out "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(protoc "${PROTOC}" -I "${CMAKE_CURRENT_SOURCE_DIR}" -I "${out}" -I
           "${PROTOBUF_PROTO_DIR}")
set(descriptors "${out}/descriptors.pb")
list(TRANSFORM compiled REPLACE "(.*)\\.proto$" "${out}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "\\.c$" ".h" OUTPUT_VARIABLE headers)
file(MAKE_DIRECTORY "${out}")

# v1alpha reflection has the same messages as v1 on the wire, so it needs descriptors but no code.
set(v1alpha "${out}/grpc/reflection/v1alpha/reflection.proto")
file(READ grpc/reflection/v1/reflection.proto reflection)
string(REPLACE "package grpc.reflection.v1;" "package grpc.reflection.v1alpha;" reflection
               "${reflection}")
file(CONFIGURE OUTPUT "${v1alpha}" CONTENT "${reflection}" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS grpc/reflection/v1/reflection.proto)

add_custom_command(
  OUTPUT ${sources} ${headers} "${descriptors}"
  COMMAND ${protoc} "--plugin=${PROTOC_GEN_C}" "--c_out=${out}" ${compiled}
  COMMAND ${protoc} --include_imports --include_source_info "--descriptor_set_out=${descriptors}"
          ${compiled} grpc/reflection/v1alpha/reflection.proto
  DEPENDS ${ours}
  VERBATIM)

add_library(proto STATIC ${sources} "${descriptors}")
target_include_directories(proto SYSTEM PUBLIC "${out}")
target_link_libraries(proto PUBLIC PkgConfig::protobuf_c)
set(SCORING_DESCRIPTOR_SET "${descriptors}" PARENT_SCOPE)
