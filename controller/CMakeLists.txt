add_subdirectory(policy)
add_subdirectory(report)
add_subdirectory(simulator)
