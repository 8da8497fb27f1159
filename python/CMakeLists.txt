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
target_link_libraries(_core PRIVATE foveal_cli)
# Other extensions in the process, such as torch's, have their own copies of fmt and the like.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/foveal INSTALL_RPATH $ORIGIN)

if(SKBUILD)
  install(TARGETS _core DESTINATION foveal)
  if(TARGET foveal_mpi)
    add_dependencies(_core foveal_mpi)
    install(TARGETS foveal_mpi DESTINATION foveal)
  endif()
  return()
endif()

# The tests import the package from the build folder.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} foveal/* foveal_vllm)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/foveal)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
