# Each folder here is named after the module that it tests. Each test_*.c in it is one program; its
# other .c files are helpers, linked into all of them.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB tests CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS tests)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME module)
  cmake_path(GET source STEM name)
  file(GLOB helpers CONFIGURE_DEPENDS "${folder}/*.c")
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

  add_executable(${module}_${name} "${source}" ${helpers})
  target_include_directories(${module}_${name} PRIVATE .)
  target_compile_definitions(${module}_${name}
                             PRIVATE CORPUS_DIR="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus")
  target_link_libraries(${module}_${name} PRIVATE ${module} PkgConfig::cmocka strict_warnings)
  add_test(NAME ${module}/${name} COMMAND ${module}_${name})
  set_tests_properties(${module}/${name} PROPERTIES TIMEOUT 300)
endforeach()
