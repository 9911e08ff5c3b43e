set(style "${CMAKE_CURRENT_BINARY_DIR}/page_style.inc")
add_custom_command(
  OUTPUT "${style}"
  COMMAND "${CMAKE_COMMAND}" -DINPUT=page.css "-DOUTPUT=${style}" -P ../api/Embed.cmake
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  DEPENDS page.css ../api/Embed.cmake
  VERBATIM)

scoring_module(admin SOURCES page.c page_ranking.c report.c snapshot.c "${style}" DEPENDS api)
target_include_directories(admin PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
