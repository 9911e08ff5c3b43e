set(descriptors "${CMAKE_CURRENT_BINARY_DIR}/descriptors.inc")
add_custom_command(
  OUTPUT "${descriptors}"
  COMMAND "${CMAKE_COMMAND}" "-DINPUT=${SCORING_DESCRIPTOR_SET}" "-DOUTPUT=${descriptors}" -P
          "${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake"
  DEPENDS proto "${SCORING_DESCRIPTOR_SET}" Embed.cmake
  VERBATIM)

scoring_module(
  api
  SOURCES api.c
          batch.c
          call.c
          descriptors.c
          dispatch.c
          encode.c
          deferred_task.c
          evaluate.c
          health.c
          invalidate.c
          keyring.c
          list.c
          merge.c
          reflection.c
          routes.c
          stats.c
          unary.c
          watch.c
          "${descriptors}"
  DEPENDS broker http)
target_include_directories(api PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
