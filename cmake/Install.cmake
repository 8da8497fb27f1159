include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/foveal)
install(TARGETS foveal_command)
install(TARGETS foveal_library EXPORT foveal INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(module foveal_mpi foveal_cuda)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
set_target_properties(foveal_command foveal_library PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(DIRECTORY include/foveal TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The public headers need only the standard library, so the exported target is the whole package.
install(EXPORT foveal NAMESPACE foveal:: FILE fovealConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(fovealConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fovealConfigVersion.cmake DESTINATION ${package_folder})
