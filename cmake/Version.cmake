# Sets SCORING_FULL_VERSION: the project's version, then "+g" and the commit where that is known.
# A clone is asked through git. `git archive` writes the commit into the next line.
set(commit "$Format:%H$")

if(NOT commit MATCHES "^[0-9a-f]+$" AND EXISTS "${PROJECT_SOURCE_DIR}/.git")
  find_package(Git QUIET)
  if(GIT_FOUND)
    execute_process(
      COMMAND "${GIT_EXECUTABLE}" rev-parse HEAD --absolute-git-dir
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
      OUTPUT_VARIABLE found
      ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(found MATCHES "^([0-9a-f]+)\n(.+)$")
      set(commit "${CMAKE_MATCH_1}")
      # This file changes whenever HEAD moves, so a later build does not report an old commit.
      if(EXISTS "${CMAKE_MATCH_2}/logs/HEAD")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_MATCH_2}/logs/HEAD")
      endif()
    endif()
  endif()
endif()

set(SCORING_FULL_VERSION "${PROJECT_VERSION}")
if(commit MATCHES "^[0-9a-f]+$")
  string(SUBSTRING "${commit}" 0 10 commit)
  string(APPEND SCORING_FULL_VERSION "+g${commit}")
endif()
