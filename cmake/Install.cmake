# What `cmake --install` puts where. The tree works under any prefix, and can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs scorectl)
if(NOT SCORING_CLIENT_ONLY)
  list(APPEND programs scoring-proxy scoring-controller)
endif()
set(generated "${PROJECT_BINARY_DIR}/packaging")
file(MAKE_DIRECTORY "${generated}")

install(TARGETS ${programs})
install(TARGETS scoring_shared EXPORT scoring INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES client/include/scoring.h TYPE INCLUDE)
install(DIRECTORY proto/scoring DESTINATION "${CMAKE_INSTALL_DATADIR}/scoring-proxy/proto")
install(DIRECTORY examples/ DESTINATION "${CMAKE_INSTALL_DATADIR}/scoring-proxy/examples"
        PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)

# Each program writes its own manual page, which a cross build cannot ask it to do.
if(NOT CMAKE_CROSSCOMPILING)
  foreach(program IN LISTS programs)
    set(page "${generated}/${program}.1")
    add_custom_command(OUTPUT "${page}" COMMAND ${program} --help=man > "${page}"
                       DEPENDS ${program} VERBATIM)
    list(APPEND pages "${page}")
  endforeach()
  add_custom_target(manual ALL DEPENDS ${pages})
  install(FILES ${pages} DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/scoring.pc.in "${generated}/scoring.pc" @ONLY)
install(FILES "${generated}/scoring.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/scoring")
install(EXPORT scoring NAMESPACE scoring:: FILE scoring-targets.cmake DESTINATION "${package}")
write_basic_package_version_file("${generated}/scoring-config-version.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/scoring-config.cmake "${generated}/scoring-config-version.cmake"
        DESTINATION "${package}")

# `cpack` in the build folder makes one .deb of all that.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The scoring-proxy maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "A caching proxy that ranks clusters by free capacity, a controller that writes
the scores to Poolboy's ResourceHandles, the scorectl command, and libscoring
with its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
