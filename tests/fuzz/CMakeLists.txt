# scoring_fuzzer(NAME module...) builds fuzz/fuzz_NAME from fuzz_NAME.c, and adds the test fuzz/NAME,
# which runs it on each file of corpus/NAME. With SCORING_FUZZ the program is a libFuzzer target;
# otherwise replay.c gives it a main(), so that every compiler and sanitizer sees the corpus.
function(scoring_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} strict_warnings)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                "${PROJECT_BINARY_DIR}/fuzz")
  if(SCORING_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
  endif()
  add_dependencies(fuzzers fuzz_${name})

  file(GLOB seeds CONFIGURE_DEPENDS corpus/${name}/*)
  if(NOT seeds)
    message(FATAL_ERROR "tests/fuzz/corpus/${name} has no seeds")
  endif()
  add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${seeds})
  set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 300)
endfunction()

add_custom_target(fuzzers)
add_library(fuzz_replay OBJECT replay.c)
target_link_libraries(fuzz_replay PRIVATE strict_warnings)

scoring_fuzzer(documents capacity)
scoring_fuzzer(values base)
scoring_fuzzer(libscoring scoring)
target_include_directories(fuzz_libscoring PRIVATE "${PROJECT_SOURCE_DIR}/client/libscoring")
scoring_fuzzer(connection http)
target_sources(fuzz_connection PRIVATE ../unit/http/rig.c)
scoring_fuzzer(kube_stream kube)
scoring_fuzzer(kubeconfig kube)
scoring_fuzzer(victims disruption)
scoring_fuzzer(volcano_config disruption)
