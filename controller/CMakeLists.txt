add_subdirectory(model)
add_subdirectory(policy)
add_subdirectory(report)
add_subdirectory(simulator)
add_subdirectory(lease)
add_subdirectory(engine)
add_subdirectory(commands)

scoring_program(scoring-controller DEPENDS commands)
