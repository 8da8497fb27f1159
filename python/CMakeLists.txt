find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python package needs the headers of Python 3.11 or later: apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_core PRIVATE .)
target_compile_definitions(_core PRIVATE FOVEAL_VERSION="${PROJECT_VERSION}")
set(layers foveal_engine foveal_hub foveal_api)
target_link_libraries(_core PRIVATE ${layers})
foveal_check_includes(_core bindings ${layers})
# Other extensions in the process, such as torch's, have their own copies of fmt and the like.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/foveal INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  # `python -m foveal` and the script of that name start the command, which lies in the package.
  set_target_properties(foveal_command PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS _core foveal_command DESTINATION foveal)
  foreach(module foveal_mpi foveal_cuda)
    if(TARGET ${module})
      install(TARGETS ${module} DESTINATION foveal)
    endif()
  endforeach()
  return()
endif()

# The tests import the package from the build folder.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} foveal/* foveal_vllm)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/foveal)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/foveal ${CMAKE_CURRENT_BINARY_DIR}/foveal/foveal SYMBOLIC)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
