# The CUDA module's own sources, built for the host. A test puts this folder in LD_LIBRARY_PATH.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB kernels CONFIGURE_DEPENDS ${src}/backend/cuda/kernels/*.cu)
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${src}/backend/cuda/*.cpp ${src}/parallel/nccl/*.cpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_library(cuda_shim MODULE ${sources} ${kernels})
set_target_properties(cuda_shim PROPERTIES OUTPUT_NAME foveal_cuda UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(cuda_shim PRIVATE include)
target_compile_options(cuda_shim PRIVATE -O2 -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(cuda_shim PRIVATE foveal_backend Boost::context ${CMAKE_DL_LIBS})
target_link_options(cuda_shim PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(unit_tests cuda_shim)

foreach(folder backend families)
  add_test(NAME ${folder}_on_cuda_shim COMMAND ${folder}_test --gtest_brief=1 --gtest_filter=*/cuda)
  # LeakSanitizer guesses where a loaded module's thread-local data lies, and crashes at exit if it guesses wrong.
  set_tests_properties(${folder}_on_cuda_shim PROPERTIES
                       ENVIRONMENT "FOVEAL_TEST_CUDA=1;LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR};ASAN_OPTIONS=intercept_tls_get_addr=0"
                       FAIL_REGULAR_EXPRESSION " 0 tests")
endforeach()
