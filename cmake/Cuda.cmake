# The module that --device cuda loads, if the toolkit is there. Nothing else links to CUDA.
if(NOT FOVEAL_CUDA OR FOVEAL_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  return()
endif()

# A toolkit refuses a host compiler that is newer than itself.
include(CheckLanguage)
set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(WARNING "${CUDAToolkit_NVCC_EXECUTABLE} does not work with this compiler, so --device cuda is left out. "
                  "To have it, set CUDAHOSTCXX to an older g++, and configure a new build folder.")
  return()
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # For cards after Hopper, the driver compiles the PTX.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)

# The kernels get none of the host compiler's options. CMake 3.25 does not know CUDA_STANDARD 20.
file(GLOB kernels CONFIGURE_DEPENDS backend/cuda/kernels/*.cu)
add_library(foveal_cuda_kernels OBJECT ${kernels})
set_target_properties(foveal_cuda_kernels PROPERTIES COMPILE_OPTIONS -std=c++20)
foreach(inherited CXX_STANDARD CXX_STANDARD_REQUIRED CXX_EXTENSIONS)
  set_property(TARGET foveal_cuda_kernels PROPERTY ${inherited})
endforeach()
target_include_directories(foveal_cuda_kernels PRIVATE .)

file(GLOB sources CONFIGURE_DEPENDS backend/cuda/*.cpp)
add_library(foveal_cuda MODULE ${sources})
target_link_libraries(foveal_cuda PRIVATE foveal_cuda_kernels foveal_backend CUDA::cudart_static CUDA::cublas)
target_link_options(foveal_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(foveal_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON CUDA_STANDARD 17)

# Only someone who works on foveal wants the build to stop at a fault in the module.
if(NOT FOVEAL_WERROR AND NOT FOVEAL_CORE_ONLY)
  set(launcher ${PROJECT_SOURCE_DIR}/cmake/may-fail.sh)
  set_target_properties(foveal_cuda foveal_cuda_kernels PROPERTIES CUDA_COMPILER_LAUNCHER ${launcher}
                        CXX_COMPILER_LAUNCHER ${launcher} CXX_LINKER_LAUNCHER ${launcher})
endif()

find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NCCL_LIBRARY AND NCCL_INCLUDE_DIR)
  target_sources(foveal_cuda PRIVATE parallel/nccl/nccl.cpp)
  target_include_directories(foveal_cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(foveal_cuda PRIVATE ${NCCL_LIBRARY})
endif()
