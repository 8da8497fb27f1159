# Makes TARGET fail to build if a file in FOLDER includes from a folder of src/ that is not among the LIBRARIES, or
# among those that they link.
function(foveal_check_includes target folder)
  set(allowed foveal ${folder})
  foreach(library ${ARGN})
    if(library MATCHES "^foveal_")
      get_target_property(below ${library} FOVEAL_MAY_INCLUDE)
      list(APPEND allowed ${below})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES FOVEAL_MAY_INCLUDE "${allowed}")

  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cpp ${folder}/*.cu ${folder}/*.cuh)
  list(JOIN allowed "," allowed)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${folder}.includes)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${folder} -DALLOWED=${allowed} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${files} ${script}
    COMMENT "Checking the includes of ${folder}/"
    VERBATIM)
  target_sources(${target} PRIVATE ${stamp})
endfunction()
