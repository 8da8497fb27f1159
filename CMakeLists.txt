cmake_minimum_required(VERSION 3.25)
project(foveal VERSION 0.1.0 DESCRIPTION "An inference engine for Qwen3 models on CPUs" LANGUAGES CXX)

option(FOVEAL_TESTS "Build the tests" OFF)
option(FOVEAL_WERROR "Treat warnings as errors" OFF)
set(FOVEAL_SANITIZE "" CACHE STRING "Sanitizers, as given to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(FOVEAL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
