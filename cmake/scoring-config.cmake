# find_package(scoring) gives the target scoring::scoring.
include("${CMAKE_CURRENT_LIST_DIR}/scoring-targets.cmake")
