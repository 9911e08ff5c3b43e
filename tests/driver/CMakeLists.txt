scoring_program(libscoring-driver SOURCES driver.c DEPENDS scoring)
target_link_options(libscoring-driver PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=strdup)
set_target_properties(libscoring-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                   "${PROJECT_BINARY_DIR}/tests")
