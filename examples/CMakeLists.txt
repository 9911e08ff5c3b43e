# Built with the tests, against the shared library, as a user's program would be.
add_executable(rank rank.c)
target_link_libraries(rank PRIVATE scoring_shared strict_warnings)
