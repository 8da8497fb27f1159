set(least_compiler_GNU 12)
set(least_compiler_Clang 16)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${least_compiler_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "foveal needs GCC 12 or Clang 16, and this is ${CMAKE_CXX_COMPILER_ID} "
                      "${CMAKE_CXX_COMPILER_VERSION}. Set CXX to one of those. ${FOVEAL_WHEEL_HINT}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The kernels ask for -O3 themselves. Elsewhere it only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Bit-identical logits need every fused multiply-add to be one that the source asks for.
add_compile_options(-ffp-contract=off -fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
# GCC 12 reports overlaps that cannot happen inside std::string's operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

if(CMAKE_UNITY_BUILD)
  # GCC takes the joined sources for headers.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(FOVEAL_WERROR)
  add_compile_options(-Werror)
endif()
if(FOVEAL_SANITIZE)
  add_compile_options(-fsanitize=${FOVEAL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FOVEAL_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
