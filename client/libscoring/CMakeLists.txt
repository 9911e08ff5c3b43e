# libscoring twice from the same objects: `scoring`, which our programs link statically, and
# `scoring_shared`, which is installed. Of lib/ it may use only what never aborts;
# tests/system/test_binaries.py holds it to that.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(scoring_objects OBJECT ${sources})
target_include_directories(scoring_objects PUBLIC ../include)
target_compile_definitions(scoring_objects PRIVATE "SCORING_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(
  scoring_objects
  PUBLIC proto http ranking base PkgConfig::nghttp2 PkgConfig::ssl Threads::Threads
  PRIVATE strict_warnings)

add_library(scoring STATIC $<TARGET_OBJECTS:scoring_objects>)
target_link_libraries(scoring PUBLIC scoring_objects)

add_library(scoring_shared SHARED)
target_link_libraries(scoring_shared PRIVATE scoring_objects)
target_include_directories(scoring_shared
                           INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>")
# nodelete: a look-up's thread may outlive its client, so dlclose must leave the code in place.
target_link_options(scoring_shared PRIVATE LINKER:-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(
  scoring_shared
  PROPERTIES OUTPUT_NAME scoring
             EXPORT_NAME scoring
             SOVERSION 1
             VERSION 1.2.0
             LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
             LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
