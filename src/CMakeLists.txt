include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)

# One static library a folder. The build fails if one includes from a folder that it does not link.
function(foveal_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(cpu/isa|backend/cuda|nccl|mpi_module|pdf/program)/")
  if(FOVEAL_CORE_ONLY)
    # The core has each family's model, but neither its processor, nor hwloc, nor any other source than safetensors.
    list(FILTER sources EXCLUDE REGEX "/(topology|orbax/|adapters/|gguf|quantized/|name_pattern|sources/|processor/|doctags/|page_markdown|orbax_names|family.cpp|registry.cpp)")
  endif()
  set_property(GLOBAL APPEND PROPERTY FOVEAL_LAYERS ${folder})
  add_library(foveal_${folder} STATIC ${sources})
  target_include_directories(foveal_${folder} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(foveal_${folder} PUBLIC ${ARGN})
  if(NOT FOVEAL_CORE_ONLY)
    foveal_check_includes(foveal_${folder} ${folder} ${ARGN})
  endif()
endfunction()

foveal_layer(base ${FOVEAL_FMT} nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(foveal_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
foveal_layer(platform foveal_base ${CMAKE_DL_LIBS})
foveal_layer(backend foveal_platform)

# The kernels are compiled once for each instruction set, and chosen at run time.
function(foveal_instruction_set name)
  target_sources(foveal_backend PRIVATE backend/cpu/isa/${name}.cpp)
  set(options -fno-math-errno ${ARGN})
  if(FOVEAL_SANITIZE)
    list(APPEND options -Og -DFOVEAL_SANITIZED)
  else()
    list(APPEND options -O3)
  endif()
  set_source_files_properties(backend/cpu/isa/${name}.cpp PROPERTIES COMPILE_OPTIONS "${options}")
endfunction()
foveal_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foveal_instruction_set(avx2 -mavx2 -mfma -mf16c)
  foveal_instruction_set(avxvnni -mavx2 -mfma -mf16c -mavxvnni -mprfchw)
  foveal_instruction_set(avx512bw -mavx512bw -mavx512dq -mavx512vl -mfma -mprfchw)
  foveal_instruction_set(avx512 -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -mprfchw)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  foveal_instruction_set(neon -march=armv8.2-a+dotprod)
  foveal_instruction_set(i8mm -march=armv8.2-a+dotprod+i8mm+bf16)
endif()
set_source_files_properties(base/grouped_weights.cpp base/host_tensor.cpp base/strided_copy.cpp backend/host_backend.cpp backend/cpu/attention.cpp
                            backend/cpu/tower_attention.cpp backend/cpu/experts.cpp checkpoint/gguf/tensor_types.cpp
                            checkpoint/adapters/merge.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

foveal_layer(parallel foveal_backend)
include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)
foveal_layer(checkpoint foveal_backend)
foveal_layer(nn foveal_backend foveal_parallel foveal_checkpoint)
if(FOVEAL_CORE_ONLY)
  foveal_layer(families foveal_nn)
  return()
endif()

set_source_files_properties(checkpoint/quantized/packed_integers.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(foveal_platform PUBLIC PkgConfig::hwloc)
target_link_libraries(foveal_checkpoint PUBLIC PkgConfig::zstd PkgConfig::pcre2)

foveal_layer(text foveal_platform PkgConfig::pcre2 PkgConfig::simdjson PkgConfig::utf8proc)
foveal_layer(media foveal_text PkgConfig::openjpeg PkgConfig::tiff PkgConfig::vips)
target_include_directories(foveal_media SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
include(${PROJECT_SOURCE_DIR}/cmake/Pdfium.cmake)
foveal_layer(prompt foveal_text foveal_media)
foveal_layer(families foveal_nn foveal_prompt)
foveal_layer(runtime foveal_families)
foveal_layer(engine foveal_runtime OpenSSL::Crypto)
foveal_layer(ocr foveal_engine)
foveal_layer(transcribe foveal_engine)
foveal_layer(hub foveal_checkpoint CURL::libcurl OpenSSL::Crypto)
foveal_layer(maxtext foveal_text foveal_media PkgConfig::yaml)
foveal_layer(api foveal_text foveal_media CURL::libcurl OpenSSL::Crypto PkgConfig::zstd)
foveal_layer(jobs foveal_ocr foveal_transcribe foveal_api)
foveal_layer(server foveal_transcribe foveal_hub foveal_api PkgConfig::prometheus)
target_include_directories(foveal_server SYSTEM PUBLIC ${BOOST_INCLUDE_DIR})
include(${PROJECT_SOURCE_DIR}/cmake/WebPage.cmake)
foveal_layer(cli foveal_hub foveal_jobs foveal_server foveal_maxtext CLI11::CLI11 PkgConfig::edit)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/check/reference.py)
file(READ cli/check/reference.py script)
file(CONFIGURE OUTPUT generated/reference_script.inc CONTENT "R\"python(@script@)python\"" @ONLY)
target_include_directories(foveal_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# These spend their time waiting or in the folders above, and compile much sooner at -O1.
foreach(folder hub maxtext api server cli)
  target_compile_options(foveal_${folder} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
add_compile_definitions(FOVEAL_VERSION="${PROJECT_VERSION}")

add_executable(foveal_command main.cpp)
set_target_properties(foveal_command PROPERTIES OUTPUT_NAME foveal)
target_link_libraries(foveal_command PRIVATE foveal_cli)

if(TARGET foveal_cuda)
  add_dependencies(foveal_command foveal_cuda)
endif()

# Loaded only under mpirun, so that the command starts on a machine without MPI.
if(mpi_FOUND AND NOT FOVEAL_SANITIZE)
  add_library(foveal_mpi MODULE parallel/mpi_module/module.cpp)
  set_target_properties(foveal_mpi PROPERTIES UNITY_BUILD OFF)  # So that clang-tidy finds its options.
  target_include_directories(foveal_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(foveal_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(foveal_mpi PRIVATE PkgConfig::mpi)
  add_dependencies(foveal_command foveal_mpi)
endif()

# The library that is installed: the folders that define what include/foveal declares, and all that they call.
add_library(foveal_library SHARED $<TARGET_OBJECTS:foveal_media> $<TARGET_OBJECTS:foveal_runtime>
                                  $<TARGET_OBJECTS:foveal_engine> $<TARGET_OBJECTS:foveal_hub>
                                  $<TARGET_OBJECTS:foveal_parallel> $<TARGET_OBJECTS:foveal_ocr>
                                  $<TARGET_OBJECTS:foveal_transcribe>)
target_link_libraries(foveal_library PRIVATE foveal_ocr foveal_transcribe foveal_hub)
target_link_options(foveal_library PRIVATE LINKER:--no-undefined)
target_compile_features(foveal_library PUBLIC cxx_std_20)
# The number changes whenever a public struct grows, so that an older program keeps the library that it was built for.
set_target_properties(foveal_library PROPERTIES OUTPUT_NAME foveal EXPORT_NAME foveal SOVERSION 0.3)
set_target_properties(foveal_command foveal_library PROPERTIES BUILD_RPATH "$<TARGET_FILE_DIR:foveal_library>")
