# scoring_module(NAME [SOURCES file...] [DEPENDS target...])
#
# Makes the current folder a static library whose headers are included as "NAME/file.h". They are
# reached through a link that only the module's dependants have on their include path, so an
# include that points the wrong way does not compile. SOURCES defaults to the folder's .c files.
function(scoring_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDS")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.c)
  endif()
  set(root "${PROJECT_BINARY_DIR}/modules/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC "${root}")
  target_link_libraries(${name} PUBLIC ${arg_DEPENDS} PRIVATE strict_warnings)
endfunction()

# scoring_program(NAME DEPENDS target...) builds bin/NAME from the folder's .c files.
function(scoring_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DEPENDS")
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_DEPENDS} strict_warnings)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endfunction()

# scoring_embed(TARGET INPUT NAME [DEPENDENCY...]) lets TARGET's sources fill a C array with the
# bytes of the file INPUT, by including "NAME".
function(scoring_embed target input name)
  set(script "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  cmake_path(ABSOLUTE_PATH input)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${output}" -P "${script}"
    DEPENDS "${input}" "${script}" ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
