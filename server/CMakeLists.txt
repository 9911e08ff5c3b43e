add_subdirectory(cache)
add_subdirectory(scheduler)
add_subdirectory(broker)
add_subdirectory(api)
add_subdirectory(admin)
add_subdirectory(disruption)

scoring_program(scoring-proxy SOURCES main.c proxy.c settings.c DEPENDS admin api disruption)
set_target_properties(scoring-proxy PROPERTIES SCORING_LTO ON)
