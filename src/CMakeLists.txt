# One static library a folder. Each links, and so includes, only those above it.
function(foveal_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /cpu/isa/)
  set_property(GLOBAL APPEND PROPERTY FOVEAL_LAYERS ${folder})
  add_library(foveal_${folder} STATIC ${sources})
  target_include_directories(foveal_${folder} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(foveal_${folder} PUBLIC ${ARGN})
endfunction()

foveal_layer(base fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(foveal_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
foveal_layer(backend foveal_base)

# The kernels are compiled once for each instruction set, and chosen at run time.
function(foveal_instruction_set name)
  target_sources(foveal_backend PRIVATE backend/cpu/isa/${name}.cpp)
  set_source_files_properties(backend/cpu/isa/${name}.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;${ARGN}")
endfunction()
foveal_instruction_set(portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foveal_instruction_set(avx2 -mavx2 -mfma)
  foveal_instruction_set(avxvnni -mavx2 -mfma -mavxvnni)
  foveal_instruction_set(avx512bw -mavx512bw -mavx512dq -mavx512vl -mfma)
  foveal_instruction_set(avx512 -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  foveal_instruction_set(neon -march=armv8.2-a+dotprod)
  foveal_instruction_set(i8mm -march=armv8.2-a+dotprod+i8mm+bf16)
endif()
set_source_files_properties(base/host_tensor.cpp backend/host_backend.cpp backend/cpu/attention.cpp
                            PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

foveal_layer(parallel foveal_base)
foveal_layer(checkpoint foveal_backend)
foveal_layer(nn foveal_backend foveal_parallel foveal_checkpoint)
foveal_layer(models foveal_nn)
if(FOVEAL_CORE_ONLY)
  return()
endif()

foveal_layer(text foveal_base PkgConfig::pcre2 PkgConfig::utf8proc)
foveal_layer(media foveal_base PkgConfig::vips)
foveal_layer(prompt foveal_text foveal_media)
foveal_layer(engine foveal_models foveal_prompt)
foveal_layer(hub foveal_base CURL::libcurl OpenSSL::Crypto)
foveal_layer(cli foveal_engine foveal_hub CLI11::CLI11 PkgConfig::edit)
add_compile_definitions(FOVEAL_VERSION="${PROJECT_VERSION}")

add_executable(foveal_command main.cpp)
set_target_properties(foveal_command PROPERTIES OUTPUT_NAME foveal)
target_link_libraries(foveal_command PRIVATE foveal_cli)

# The library that is installed: the folders that define what include/foveal declares, and all that they call.
add_library(foveal_library SHARED $<TARGET_OBJECTS:foveal_media> $<TARGET_OBJECTS:foveal_engine>
                                  $<TARGET_OBJECTS:foveal_hub>)
target_link_libraries(foveal_library PRIVATE foveal_engine foveal_hub)
target_link_options(foveal_library PRIVATE LINKER:--no-undefined)
target_compile_features(foveal_library PUBLIC cxx_std_20)
set_target_properties(foveal_library PROPERTIES OUTPUT_NAME foveal EXPORT_NAME foveal VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
