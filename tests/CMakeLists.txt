if(FOVEAL_CORE_ONLY)
  set(FOVEAL_GOOGLETEST /usr/src/googletest CACHE PATH "GoogleTest's sources")
  add_subdirectory(${FOVEAL_GOOGLETEST} googletest EXCLUDE_FROM_ALL SYSTEM)
  foreach(library gtest gmock gmock_main)
    target_compile_options(${library} PRIVATE -O0)
  endforeach()
else()
  find_package(GTest REQUIRED)
endif()

# Test code takes far longer to optimise than to run.
add_compile_options(-O0)

# unit/FOLDER/*.cpp becomes FOLDER_test, which tests src/FOLDER.
add_custom_target(unit_tests)
get_property(layers GLOBAL PROPERTY FOVEAL_LAYERS)
foreach(folder ${layers})
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cpp)
  if(FOVEAL_CORE_ONLY)
    list(FILTER sources EXCLUDE REGEX "(processor|prompt|topology)_test")
  endif()
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE unit)
  target_compile_definitions(${folder}_test PRIVATE FOVEAL_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_link_libraries(${folder}_test PRIVATE foveal_${folder} GTest::gmock_main)
  add_dependencies(unit_tests ${folder}_test)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
endforeach()

# The linker keeps one copy of an inline function. Were it the copy in an AVX file, older CPUs would crash.
find_program(QEMU_X86_64 qemu-x86_64)
if(QEMU_X86_64 AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT FOVEAL_SANITIZE)
  add_test(NAME backend_without_avx
           COMMAND ${QEMU_X86_64} -cpu Nehalem ${PROJECT_BINARY_DIR}/backend_test --gtest_filter=*portable*:Dispatch*)
  set_tests_properties(backend_without_avx PROPERTIES LABELS emulated FAIL_REGULAR_EXPRESSION "Running 0 tests")
endif()

if(FOVEAL_CORE_ONLY)
  return()
endif()

# TSan and libFuzzer do not follow fibers.
if(NOT FOVEAL_SANITIZE MATCHES "thread|fuzzer")
  add_subdirectory(cuda_shim)
endif()

# A program of one source file, linked with the folders of src/ that it includes from.
function(foveal_test_program name source)
  add_executable(${name} ${source})
  foreach(folder ${layers})
    file(STRINGS ${source} includes REGEX "^#include \"${folder}/")
    if(includes)
      target_link_libraries(${name} PRIVATE foveal_${folder})
    endif()
  endforeach()
endfunction()

# The Python tests preload this to make system calls fail.
add_library(failing_calls MODULE probes/failing_calls.cpp)
target_link_libraries(failing_calls PRIVATE ${CMAKE_DL_LIBS})

# probes/FOLDER_probe.cpp lets the Python tests compare src/FOLDER with its reference.
file(GLOB probes CONFIGURE_DEPENDS probes/*_probe.cpp)
foreach(source ${probes})
  get_filename_component(probe ${source} NAME_WE)
  foveal_test_program(${probe} ${source})
endforeach()

if(FOVEAL_SANITIZE MATCHES fuzzer)
  add_custom_target(fuzzers)
  file(GLOB sources CONFIGURE_DEPENDS fuzz/*_fuzz.cpp)
  foreach(source ${sources})
    get_filename_component(fuzzer ${source} NAME_WE)
    foveal_test_program(${fuzzer} ${source})
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${fuzzer})
    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${fuzzer})
    file(MAKE_DIRECTORY ${corpus})
    add_test(NAME ${fuzzer} COMMAND ${fuzzer} -max_total_time=30 -timeout=20 ${corpus})
  endforeach()
endif()
