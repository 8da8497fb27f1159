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
install(DIRECTORY ${FOVEAL_PDF_FOLDER} DESTINATION ${CMAKE_INSTALL_LIBDIR} USE_SOURCE_PERMISSIONS)
install(DIRECTORY include/foveal TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES packaging/foveal.service DESTINATION lib/systemd/system)

# The command writes its own completions.
foreach(place bash:bash-completion/completions/foveal zsh:zsh/vendor-completions/_foveal fish:fish/vendor_completions.d/foveal.fish)
  string(REGEX MATCH "^([a-z]+):(.*)/(.*)$" parts ${place})
  set(script ${PROJECT_BINARY_DIR}/completion.${CMAKE_MATCH_1})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:foveal_command>\" completion ${CMAKE_MATCH_1}
                                OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${CMAKE_MATCH_2} RENAME ${CMAKE_MATCH_3})
endforeach()

# The public headers need only the standard library, so the exported target is the whole package.
install(EXPORT foveal NAMESPACE foveal:: FILE fovealConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(fovealConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fovealConfigVersion.cmake DESTINATION ${package_folder})
