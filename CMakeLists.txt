cmake_minimum_required(VERSION 3.25)
project(foveal VERSION 0.1.0 DESCRIPTION "An inference engine for Qwen3 models on CPUs" LANGUAGES CXX)

option(FOVEAL_TESTS "Build the tests and benchmarks" OFF)
option(FOVEAL_CORE_ONLY "Build only src/base to src/models, which need no system library" OFF)
option(FOVEAL_WERROR "Treat warnings as errors" OFF)
set(FOVEAL_SANITIZE "" CACHE STRING "Sanitizers, as given to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(NOT FOVEAL_CORE_ONLY)
  include(cmake/Install.cmake)
endif()

if(FOVEAL_TESTS)
  enable_testing()
  add_subdirectory(tests)

  file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
  foreach(source ${benchmarks})
    get_filename_component(benchmark ${source} NAME_WE)
    add_executable(${benchmark} ${source})
    target_link_libraries(${benchmark} PRIVATE foveal_backend)
  endforeach()
endif()
